"""Each network as an ONNX graph, written straight from its weights, with no TensorFlow and no converter."""
