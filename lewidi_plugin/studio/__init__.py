"""All that knows Label Studio: label configs, annotations, the client and write-back."""
