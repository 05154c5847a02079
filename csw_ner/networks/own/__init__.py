"""The base of a user's own network."""

from csw_ner.runtime import start_tensorflow

start_tensorflow()  # before Keras is imported, so that it is set up as for the other networks
