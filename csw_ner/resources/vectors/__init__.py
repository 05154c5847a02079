"""Word vectors: loading, reducing, aligning and training them."""
