"""Showing results to people: in a terminal, and as HTML."""
