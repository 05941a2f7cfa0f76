"""From a source to a `Study`: the one path that every command and job takes."""
