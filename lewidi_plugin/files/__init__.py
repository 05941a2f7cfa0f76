"""Reading exports and tables, and writing labels."""
