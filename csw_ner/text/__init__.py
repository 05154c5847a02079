"""Raw text to tokens, tokens to normal forms, and part-of-speech tags."""
