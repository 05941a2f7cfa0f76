"""Agreement, soft labels, groups and annotators: arrays in, results out."""
