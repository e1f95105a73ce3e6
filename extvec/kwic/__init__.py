"""Concordances: a keyword in its context."""
