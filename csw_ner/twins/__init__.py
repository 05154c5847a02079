"""What the PyTorch twins share: their weights' names, their optimizers, and running them on our batches."""
