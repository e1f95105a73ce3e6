"""Testing whether groups of documents use a word differently."""
