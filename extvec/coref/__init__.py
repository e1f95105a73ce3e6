"""Event coreference from composed matrices."""
