"""From a `Study` to what people and programs read."""

#: The version of every command's JSON.
JSON_FORMAT = 1
