"""Writing ONNX graphs straight from weights, with no TensorFlow and no converter, and running them."""
