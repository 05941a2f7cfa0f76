"""What each annotator gave, how they worked, and signs of carelessness."""
