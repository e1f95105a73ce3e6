"""Parsing raw text, and classifying sentences by their words and dependency contexts."""
