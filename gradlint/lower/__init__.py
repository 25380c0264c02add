"""Lowers syntax to the graph. Aliases, branches, loops, closures and calls end here."""
