"""Pretrained transformers: their architectures, their published files and their subwords, with no TensorFlow."""
