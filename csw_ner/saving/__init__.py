"""A model's folder: its format, its card, and the places that a model is opened from."""
