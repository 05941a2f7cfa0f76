"""From texts to numbers: embeddings and n-grams."""
