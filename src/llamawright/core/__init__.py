"""Runs on the controller and on hosts, so it keeps to the standard library and relative imports."""
