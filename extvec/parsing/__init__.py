"""Raw text to dependency trees, through spaCy."""

DEFAULT_PARSER = "en_core_web_sm"
