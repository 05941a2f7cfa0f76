"""A chat model behind an OpenAI-compatible endpoint, as an annotator."""
