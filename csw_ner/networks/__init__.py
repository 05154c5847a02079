"""The Keras networks, one to a module."""

from csw_ner.runtime import start_tensorflow

start_tensorflow()
