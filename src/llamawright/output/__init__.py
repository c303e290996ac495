"""What the user reads: results on stdout, progress and errors on stderr."""
