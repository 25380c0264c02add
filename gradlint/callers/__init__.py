"""Asks the callers of a function about a hazard in it. Nothing here runs before there is one."""
