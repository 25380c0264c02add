"""Calls: of a row in a table, of the functions of the project, and of methods."""
