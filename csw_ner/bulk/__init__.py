"""Tagging files of any size, for `csw-ner tag`."""
