"""The keys and features of networks that read words and characters: the gated one, and a user's own."""
