"""Observe: read a machine into a `Host`."""
