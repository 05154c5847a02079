"""The cache, and what is downloaded into it."""
