"""Lowers functions into a graph of framework-neutral operations."""
