"""How fast pre-labels come, against torch and transformers on the same texts.

python -m benchmarks.inference FOLDER [CLASSIFIER]

FOLDER holds SemEval-2023 Task 11. CLASSIFIER is a text classifier; without one, bert-base-uncased
gets an untrained head of four labels, which costs what a trained one does.
"""

import http.client
import json
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import torch
import transformers

from benchmarks.corpora import corpus
from benchmarks.simulation import config
from benchmarks.timing import seconds
from lewidi_plugin.demo.servers import free_port, running, wait_until_healthy
from lewidi_plugin.environment import Environment
from lewidi_plugin.models.pretrained import Pretrained
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store

ENCODER_IN_TORCH = "sentence-transformers/all-MiniLM-L6-v2"
CONFIG = config("label", "01")


def one_task(votes, texts, folder):
    port = free_port()
    os.environ |= {
        "LEWIDI_DATA_DIR": folder,
        "LABEL_STUDIO_URL": f"http://127.0.0.1:{free_port()}",
        "LABEL_STUDIO_API_KEY": "unused",
        "LOG_LEVEL": "ERROR",
    }
    with closing(Store(Environment.read())) as store:
        store.models.save(1, Training(votes, Settings()).fit())
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER_IN_TORCH)
    model = transformers.AutoModel.from_pretrained(ENCODER_IN_TORCH)

    def predict(number, text):
        tasks = [{"id": 10**6 + number, "data": {"text": text}}]
        body = json.dumps({"project": "1.0", "label_config": CONFIG, "tasks": tasks})
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", "/predict", body.encode())
            assert json.load(connection.getresponse())["results"][0]

    command = [sys.executable, "-m", "lewidi_plugin", "serve", "--port", str(port)]
    with running(command, os.environ, Path(folder)) as server, torch.inference_mode():
        wait_until_healthy("lewidi serve", f"http://127.0.0.1:{port}", server)
        time.sleep(5)
        ours = median(seconds(predict, *task)[0] for task in enumerate(texts))
        inputs = [tokenizer(text, return_tensors="pt") for text in texts]
        threads, times = torch.get_num_threads(), []
        for count in (1, threads):
            torch.set_num_threads(count)
            times.append(median(seconds(model, **tokens)[0] for tokens in inputs))
    theirs = min(times)
    print(f"/predict: {ours * 1000:.2f} ms, {ours / theirs:.2f} of torch's {theirs * 1000:.2f} ms")


def in_bulk(name, texts):
    pipeline = transformers.pipeline("text-classification", name)
    model = Pretrained(name=name, labels=tuple(pipeline.model.config.id2label.values()))
    model.predict(["Loaded and warm."])
    pipeline("Loaded and warm.")
    theirs, expected = seconds(pipeline, texts)
    ours, found = seconds(model.predict, texts)
    same = sum(found.label(row) == one["label"] for row, one in enumerate(expected))
    print(
        f"In bulk: {len(texts) / ours:.0f} texts a second, {theirs / ours:.2f} times the pipeline"
    )
    print(f"The same label for {same} of {len(texts)}, of {len(set(found.hard))} different labels")


def untrained_bert(folder, texts):
    """Its head is centred on the texts, so that the labels vary."""
    torch.manual_seed(0)
    name = "google-bert/bert-base-uncased"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name, num_labels=4)
    with torch.no_grad():
        tokens = tokenizer(texts[:50], padding=True, return_tensors="pt")
        model.classifier.bias -= model(**tokens).logits.mean(0)
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return folder


if __name__ == "__main__":
    (train, _), (dev, _) = (corpus(sys.argv[1], "HS-Brexit", split) for split in ("train", "dev"))
    with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as bert:
        one_task(train, list(dict.fromkeys(dev.text)), data)
        texts = list(dict.fromkeys(train.text))[:500]
        in_bulk(sys.argv[2] if sys.argv[2:] else untrained_bert(bert, texts), texts)
