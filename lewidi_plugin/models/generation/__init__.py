"""Language models that continue prompts."""
