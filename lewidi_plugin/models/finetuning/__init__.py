"""Fine-tunes a transformer on soft labels. torch is imported on first use."""
