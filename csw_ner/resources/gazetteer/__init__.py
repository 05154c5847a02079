"""Lists of typed names: reading them, indexing them, and finding them in text."""
