"""The 2021 network: its keys, its features, its layers, and the network itself in Keras, ONNX and PyTorch."""
