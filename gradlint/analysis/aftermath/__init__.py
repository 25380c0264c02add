"""What would become of the rest of the code, if an operation were guarded."""
