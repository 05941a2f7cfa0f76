"""What a source holds, in one shape: answers, votes, labels, texts and annotators."""
