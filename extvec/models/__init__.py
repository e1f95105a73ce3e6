"""A trained model, its folder, and the one way to open any vectors."""
