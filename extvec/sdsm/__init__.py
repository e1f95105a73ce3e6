"""The structured distributional model: the PropStore, composition and supersenses."""
