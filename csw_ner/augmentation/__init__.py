"""New versions of the training data."""
