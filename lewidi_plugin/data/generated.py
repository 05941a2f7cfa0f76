"""The fields of an item that `lewidi generate` makes."""

GENERATOR = "generator"
TEMPLATE = "template"
DEMOGRAPHIC = "demographic"
PROMPT = "prompt"
#: How often the same prompt gave the same text.
TIMES = "times_generated"
#: How the texts were sampled. `samples` is how many were asked for with each prompt.
SAMPLING = ("samples", "seed", "temperature", "top_p", "max_tokens")

OWN_FIELDS = ("item", "text", GENERATOR, TEMPLATE, DEMOGRAPHIC, PROMPT, TIMES, *SAMPLING)
