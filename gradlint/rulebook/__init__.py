"""What a rule is made of: the base class, hazards, repairs and the phrases that describe them."""
