"""Flow summaries: what flows into what in one file, as plain data made from its syntax alone."""
