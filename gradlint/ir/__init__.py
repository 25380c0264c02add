"""The graph that all later stages read: framework-neutral operations on values."""
