"""Recognises the larger compositions of training code: selections, fills, gaps and parameters."""
