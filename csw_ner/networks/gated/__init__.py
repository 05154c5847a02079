"""The 2018 network: its keys, its layers, and the network itself in Keras, ONNX and PyTorch."""
