"""The pages of `lewidi serve` and `lewidi view`. They only read, and need no script."""
