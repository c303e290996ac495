"""What only a clone has: the demo, the checks, and the real parts that they run on."""
