"""Agreement on spans, and ways to merge them."""
