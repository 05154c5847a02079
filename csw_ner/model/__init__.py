"""A trained model: its recipe, its decoder, its results, and the folder that it is saved as."""
