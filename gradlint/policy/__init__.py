"""What gradlint chooses, apart from what it knows: confidence, placement, and what names say."""
