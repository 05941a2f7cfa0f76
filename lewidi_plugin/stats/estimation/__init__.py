"""What the items would give with all their votes, where a plan chose which of them got more."""
