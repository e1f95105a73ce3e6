"""From files to token columns, trees, contexts and counts."""
