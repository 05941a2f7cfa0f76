"""Text features, predictors, pretrained annotators and their evaluation."""
