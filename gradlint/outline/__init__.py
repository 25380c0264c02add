"""Lists what a file defines and imports, without analysing any of it."""
