"""Real guests, a stand-in hub, and a way to run the command."""
