"""What a manuscript needs: tables, figures and a paragraph on the methods."""
