"""Text encoders, pretrained annotators and the per-annotator ensemble."""
