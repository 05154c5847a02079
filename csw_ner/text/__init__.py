"""Raw text to sentences and tokens, and tokens to normal forms."""
