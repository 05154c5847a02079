"""What a model reads beside the text: word vectors, gazetteers and POS tags, and how they are fetched."""
