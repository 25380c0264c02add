"""Walks expressions and statements."""
