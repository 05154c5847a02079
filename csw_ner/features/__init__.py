"""What all networks read. It is numpy alone, so Keras, ONNX Runtime and PyTorch get the very same inputs."""
