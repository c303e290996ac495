"""Decide: pure functions from a `Host` and settings to a `Plan`."""
