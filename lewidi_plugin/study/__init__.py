"""From a source to `Findings`: the one path that every command and job takes."""
