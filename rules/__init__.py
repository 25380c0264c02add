"""The built-in rule pack: one file for each rule."""
