import tomllib
from importlib.resources import files

ENDINGS = tomllib.loads(files("lewidi_plugin.demo").joinpath("sentences.toml").read_text("utf-8"))


def labelled_texts(number):
    """The demo's invented sentences, by turns negative and positive, each with its alias."""
    pairs = zip(ENDINGS["negative"], ENDINGS["positive"], strict=True)
    texts = [
        (f"The man {e}", label)
        for pair in pairs
        for e, label in zip(pair, ("neg", "pos"), strict=True)
    ]
    return texts[:number]
