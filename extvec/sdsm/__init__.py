"""The structured distributional model: the PropStore, composition and event coreference."""
