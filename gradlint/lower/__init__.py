"""Lowers syntax to the graph. Aliases, branches, loops, closures and calls end here.

`lowering` is the way in, and `context` is what every step is given.
"""
