"""Where evidence of a singular value arises, and how operations carry it forward."""
