"""What names and attributes stand for: modules, classes and instances."""
