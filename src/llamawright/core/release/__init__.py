"""Start a release, check it, and go back if it fails."""
