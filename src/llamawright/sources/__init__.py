"""Engine sources of every kind, pinned and packed on the controller, so hosts need no git."""
