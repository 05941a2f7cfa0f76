"""The linear models on soft labels that `pooled` and `single` are made of."""
