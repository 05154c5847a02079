"""The two networks. Their features are numpy alone, so the PyTorch twins get the very same inputs."""
