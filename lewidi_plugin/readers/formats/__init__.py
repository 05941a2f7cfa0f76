"""From the bytes of a file to records or a table of text."""
