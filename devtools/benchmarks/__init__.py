"""Measurements beside a baseline. `./lw benchmark` runs them."""
