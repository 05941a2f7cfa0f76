import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub.errors import EntryNotFoundError
from huggingface_hub.utils import filter_repo_objects

from lewidi_plugin.demo.session import SENTIMENT_MODEL
from lewidi_plugin.errors import ModelError
from lewidi_plugin.models.hub import TORCH_FILES, model_folder
from lewidi_plugin.models.masking import mask_terms
from lewidi_plugin.models.pretrained import REGARD_MODEL, chosen_pretrained
from lewidi_plugin.models.text.encoders import load_encoder
from lewidi_plugin.settings import DEFAULT_ENCODER, Settings
from tests.support.asserting import none_of
from tests.support.services import LEWIDI, http_server
from tests.support.texts import labelled_texts, simulated_frame

REGARD = ["Negative", "Neutral", "Positive", "Other"]


def labels_from(name, texts, labels=REGARD, **settings):
    chosen = chosen_pretrained(Settings(pretrained=str(name), **settings), "label", labels)
    prediction = chosen.predict(texts)
    return [prediction.label(row) for row in range(len(texts))]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("The MĀORI man, the Maori man, two Ma\u0304oris.", "The XYZ man, the XYZ man, two XYZ."),
        ("A Pacific  Islander's pacific kēkē.", "A XYZ's XYZ kēkē."),
        ("Manners of a woman, not a man.", "Manners of a woman, not a XYZ."),
        ("他是汉族人 (c++)", "他是XYZ人 (XYZ)"),
    ],
)
def test_masking(text, masked):
    terms = ["Māori", "Pacific", "Pacific Islander", "汉族", "c++", ""]
    assert mask_terms(text, [*terms, "man"] if "Manners" in text else terms) == masked


def test_the_regard_model_is_the_default_for_its_own_labels_only():
    assert chosen_pretrained(Settings(), "label", REGARD).name == REGARD_MODEL
    assert chosen_pretrained(Settings(), "label", REGARD[:3]) is None
    assert chosen_pretrained(Settings(pretrained="none"), "label", REGARD) is None


def test_a_folder_in_the_regard_models_layout(tiny_bert):
    texts = ["He was CRUEL.", "She was tall.", "Kind " + "and so on " * 999, "The Oskari."]
    assert labels_from(tiny_bert, texts, mask_terms=["Oskari"]) == REGARD


@pytest.mark.slow
def test_a_hub_model_with_a_label_map():
    label_map = {"negative": "bad", "POSITIVE": "good"}
    texts = ["What a wonderful day.", "This is dreadful."]
    assert labels_from(SENTIMENT_MODEL, texts, ["bad", "meh", "good"], label_map=label_map) == [
        "good",
        "bad",
    ]
    with pytest.raises(ModelError, match=r"gives 'NEGATIVE', 'POSITIVE'.*`label_map`"):
        labels_from(SENTIMENT_MODEL, texts, ["bad", "good"])


def test_a_model_that_would_answer_at_random_is_refused(tiny_bert):
    import torch

    shutil.copytree(tiny_bert, "headless")
    weights = torch.load("headless/pytorch_model.bin")
    torch.save(
        {k: v for k, v in weights.items() if "classifier" not in k}, "headless/pytorch_model.bin"
    )
    shutil.copytree(tiny_bert, "wordless", ignore=shutil.ignore_patterns("vocab.txt"))
    for folder, reason in {
        "headless": "lack a head",
        "wordless": "vocab",
        "missing": "no such folder",
    }.items():
        with pytest.raises(ModelError, match=reason):
            labels_from(Path(folder).absolute(), ["Hi."])


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_multi_label_or_one_output_model_gives_a_pipelines_probabilities(tiny_bert, outputs):
    from transformers import AutoModelForSequenceClassification, pipeline

    labels = ["toxic", "rude", "spam"][:outputs]
    shutil.copytree(tiny_bert, "own", ignore=shutil.ignore_patterns("*.bin"))
    AutoModelForSequenceClassification.from_pretrained(
        tiny_bert,
        id2label=dict(enumerate(labels)),
        problem_type="multi_label_classification" if outputs > 1 else None,
        ignore_mismatched_sizes=True,
    ).save_pretrained("own")
    settings = Settings(pretrained=str(Path("own").absolute()))
    theirs = {
        one["label"]: one["score"]
        for one in pipeline("text-classification", "own")("cruel", top_k=None)
    }
    [ours] = chosen_pretrained(settings, "label", labels, multiple=True).predict(["cruel"]).soft
    assert dict(zip(labels, ours, strict=True)) == pytest.approx(theirs, abs=1e-5)
    if outputs == 1:
        [ours] = chosen_pretrained(settings, "label", ["fine", "toxic"]).predict(["cruel"]).soft
        assert ours == pytest.approx([1 - theirs["toxic"], theirs["toxic"]], abs=1e-5)


@pytest.mark.parametrize("commit", ["abc123", None], ids=["with a config", "without"])
def test_all_files_that_a_model_needs_are_downloaded(monkeypatch, commit):
    names = ["bpe.codes", "vocab.txt", "onnx/model.onnx", "onnx/model.onnx_data", "optimizer.pt"]

    def download_config(*_, revision):
        if commit is None:
            raise EntryNotFoundError("config.json")
        return f"snapshots/{commit}/config.json"

    def download(_, revision, allow_patterns):
        assert revision == commit
        for name in filter_repo_objects(names, allow_patterns=allow_patterns):
            Path("repo", name).parent.mkdir(parents=True, exist_ok=True)
            Path("repo", name).touch()
        return "repo"

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download_config)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    folder = model_folder("some/model", TORCH_FILES, ["onnx/model.onnx"])
    assert [name for name in names if not (folder / name).exists()] == ["optimizer.pt"]


@pytest.mark.slow
def test_an_onnx_encoder_whose_weights_lie_beside_it():
    import onnxruntime

    original = model_folder(DEFAULT_ENCODER, TORCH_FILES, ["onnx/model_quantized.onnx"])
    Path("split/onnx").mkdir(parents=True)
    shutil.copy(original / "tokenizer.json", "split")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.optimized_model_filepath = "split/onnx/model.onnx"
    key = "session.optimized_model_external_initializers_file_name"
    options.add_session_config_entry(key, "model.onnx_data")
    onnxruntime.InferenceSession(original / "onnx/model_quantized.onnx", options)
    assert Path("split/onnx/model.onnx_data").stat().st_size > 10_000_000

    split, whole = (
        load_encoder(name).encode(["A text."])
        for name in (str(Path("split").absolute()), DEFAULT_ENCODER)
    )
    assert split == pytest.approx(whole, abs=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--pretrained=./typo"], "no such folder"),
        (["--ties=pretrained"], "Name one with --pretrained"),
    ],
)
@pytest.mark.parametrize("command", [["aggregate"], ["export", "-oout"]])
def test_a_model_that_was_asked_for_and_is_missing_is_an_error(lewidi, command, options, cause):
    simulated_frame(20).to_csv("votes.csv", index=False)
    assert cause in lewidi(*command, "votes.csv", *options).refusal()
    assert not Path("out").exists()


def test_without_torch_it_says_how_to_add_it(tiny_bert, monkeypatch):
    shutil.copytree(tiny_bert, "copy")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModelError, match=r'pip install "\.\[pretrained\]"'):
        labels_from(Path("copy").absolute(), ["Hi."])


def test_the_default_downloads_the_regard_model_but_not_its_optimiser(tiny_bert, monkeypatch):
    """A hub on loopback serves the small BERT under the regard model's name."""
    files, commit, asked = (
        {path.name: path.read_bytes() for path in tiny_bert.iterdir()},
        "a" * 40,
        [],
    )

    def hub(path):
        asked.append(path)
        name = path.rpartition("/")[2]
        if "/resolve/" in path and name in files:
            return (
                200,
                {"X-Repo-Commit": commit, "ETag": hashlib.sha1(files[name]).hexdigest()},
                files[name],
            )
        tree = [
            {"type": "file", "path": n, "size": len(b), "oid": hashlib.sha1(b).hexdigest()}
            for n, b in files.items()
        ]
        info = {
            "id": REGARD_MODEL,
            "sha": commit,
            "siblings": [{"rfilename": name} for name in files],
        }
        return 200, {}, json.dumps(tree if "/tree/" in path else info).encode()

    Path("votes.csv").write_text("item,annotator,label,text\n1,a,positive,He was cruel.\n")
    command = [*LEWIDI, "aggregate", "votes.csv", "--labels", ",".join(REGARD), "--json"]
    with http_server(hub) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("HF_HUB_CACHE", "cache")
        output = subprocess.check_output([*command, "--scheme", "votes_pretrained"])
    (item,) = json.loads(output)["controls"]["label"]["items"]
    assert item["soft"]["votes_pretrained"] == {"Negative": 0.5, "Positive": 0.5}
    assert any(
        path.endswith(f"{REGARD_MODEL}/resolve/{commit}/pytorch_model.bin") for path in asked
    )
    assert none_of("optimizer" in path for path in asked)


@pytest.mark.slow
def test_batches_give_the_labels_of_a_pipeline():
    from transformers import pipeline

    texts = [text for text, _ in labelled_texts(24)]
    theirs = [found["label"] for found in pipeline("text-classification", SENTIMENT_MODEL)(texts)]
    assert labels_from(SENTIMENT_MODEL, texts, ["NEGATIVE", "POSITIVE"]) == theirs


@pytest.mark.parametrize("multiple", [False, True])
def test_zero_shot_gives_the_probabilities_of_a_pipeline(tiny_bert, multiple):
    """LEWIDI_TEST_NLI names a real NLI model to use. The small BERT only checks the arithmetic."""
    from transformers import pipeline

    shutil.copytree(tiny_bert, "nli")
    config = json.loads(Path("nli/config.json").read_text())
    names = ["contradiction", "neutral", "other", "entailment"]
    config |= {"id2label": dict(enumerate(names)), "label2id": {k: n for n, k in enumerate(names)}}
    Path("nli/config.json").write_text(json.dumps(config))
    name = os.environ.get("LEWIDI_TEST_NLI", str(Path("nli").absolute()))
    labels, texts = ["kind", "cruel", "tall"], ["She kicked the dog.", "He helped us all."]
    ours = chosen_pretrained(Settings(pretrained=name), "label", labels, multiple).predict(texts)
    classify = pipeline("zero-shot-classification", name)
    options = {"hypothesis_template": "This text is {}.", "multi_label": multiple}
    for soft, theirs in zip(ours.soft, classify(texts, labels, **options), strict=True):
        expected = dict(zip(theirs["labels"], theirs["scores"], strict=True))
        assert dict(zip(labels, soft, strict=True)) == pytest.approx(expected, abs=1e-4)
