"""Label tables, data sets and plots, each written whole or not at all."""
