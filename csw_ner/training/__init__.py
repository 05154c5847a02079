"""Fitting member networks, and the decoder over them."""
