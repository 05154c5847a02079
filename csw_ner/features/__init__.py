"""What networks read. It is numpy alone, so Keras, ONNX Runtime and the PyTorch twins get the very same inputs."""
