"""Which words are used differently in two corpora."""
