"""A small BERT in the regard model's layout: pytorch_model.bin, vocab.txt, no tokenizer.json."""

import json

# Not the order of any label config, so that an assumed order shows.
LABELS = ["positive", "other", "negative", "neutral"]
WORDS = {"kind": "positive", "cruel": "negative", "tall": "neutral", "xyz": "other"}


def build(folder):
    """It learns that the label follows from the one word of WORDS that a text has."""
    import torch
    from transformers import BertConfig, BertForSequenceClassification

    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=16,
        max_position_embeddings=16,
        id2label=dict(enumerate(LABELS)),
    )
    torch.manual_seed(0)
    model = BertForSequenceClassification(config)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    targets = torch.tensor([LABELS.index(label) for label in WORDS.values()])
    for step in range(200):
        tokens = torch.ones(len(WORDS), 3 + step % 12, dtype=torch.long)
        tokens[:, 0], tokens[:, -1] = 2, 3
        tokens[:, torch.randint(1, tokens.shape[1] - 1, ())] = torch.arange(5, len(vocabulary))
        optimiser.zero_grad()
        model(tokens, labels=targets).loss.backward()
        optimiser.step()
    config.save_pretrained(folder)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    (folder / "optimizer.pt").write_bytes(b"must not be downloaded")
    return folder
