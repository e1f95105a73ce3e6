"""Better word vectors, and vectors for unseen words, fitted after training."""
