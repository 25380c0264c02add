"""Computes the bounds of each value, in general and where some conditions hold."""
