"""Where gradients go: whether one arrives, under which mask, and on which tape."""
