"""Recipes: what to train, as strict TOML. The built-in ones lie in this folder."""
