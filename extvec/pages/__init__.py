"""The pages of `extvec explore`. They get every fact from the public API."""
