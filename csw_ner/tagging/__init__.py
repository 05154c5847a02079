"""Trained models, and tagging with them. TensorFlow is imported only when a member that needs it first runs."""
