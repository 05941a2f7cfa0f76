"""From files to `Answers`."""
