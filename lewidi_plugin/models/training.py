"""From votes to a trained ensemble."""

import hashlib
from collections.abc import Mapping

import numpy as np
from threadpoolctl import threadpool_limits

from lewidi_plugin.arrays import Floats, Ints
from lewidi_plugin.errors import InputError
from lewidi_plugin.models.encoder import load_encoder
from lewidi_plugin.models.ensemble import Member, fit_ensemble, tune
from lewidi_plugin.models.model import PRETRAINED_MEMBER, Header, Model
from lewidi_plugin.models.vectors import VectorCache, digest
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.team import Team
from lewidi_plugin.votes import Votes

#: A person becomes a member with this many votes on items with a text.
MIN_MEMBER_VOTES = 10
FOLDS = 5


class Training:
    """What an ensemble would learn from. `pretrained` is a model's label for each item."""

    def __init__(
        self, votes: Votes, settings: Settings, pretrained: Mapping[str, str] | None
    ) -> None:
        if votes.label_set.options is not None:
            raise InputError(f"{votes.name!r} is a multiple choice. Train on a single choice.")
        self._votes, self._settings = votes, settings
        readable = np.array([bool(text.strip()) for text in votes.text], dtype=bool)
        self._items: list[int] = np.flatnonzero(readable).tolist()
        row = np.cumsum(readable) - 1
        usable = votes.where(readable[votes.item] & (votes.annotator >= 0))
        sizes = np.bincount(usable.annotator, minlength=len(votes.annotators))
        people = np.flatnonzero(sizes >= MIN_MEMBER_VOTES)
        own = [usable.annotator == person for person in people]
        self._members = [
            Member(votes.annotators[person], row[usable.item[mask]], usable.label[mask])
            for person, mask in zip(people, own, strict=True)
        ]
        self._human_votes = int(sizes[people].sum())
        self._labels_seen = len(
            {int(label) for m in self._members for label in np.unique(m.labels)}
        )
        team = Team.of(votes, settings.groups, settings.weights)
        self._weights = _balanced(team.group[people], team.weight[people])
        if pretrained and len(people):
            codes = [votes.labels.index(pretrained[votes.items[item]]) for item in self._items]
            self._members.append(Member(PRETRAINED_MEMBER, np.arange(len(codes)), np.array(codes)))
            self._weights = np.append(self._weights * len(people), 1) / (len(people) + 1)

    @property
    def shortfall(self) -> str | None:
        """Why there is not yet enough to learn from."""
        if not self._items:
            return "no item with votes has a text"
        if self._human_votes < self._settings.min_training_votes:
            return (
                f"it needs {self._settings.min_training_votes} votes (`min_training_votes`) from "
                f"people with {MIN_MEMBER_VOTES} or more each, and has {self._human_votes}"
            )
        return "all votes are for one label" if self._labels_seen < 2 else None

    def version(self) -> str:
        """A digest of everything that the model depends on."""
        votes, encoder = self._votes, load_encoder(self._settings.encoder)
        items = [(votes.items[item], digest(votes.text[item])) for item in self._items]
        members = [(m.name, m.rows.tolist(), m.labels.tolist()) for m in self._members]
        inputs = (votes.labels, encoder.checksum, items, members, self._weights.round(9).tolist())
        return f"ensemble-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"

    def fit(self, cache: VectorCache | None = None, *, hold_out: bool = False) -> Model:
        """With `hold_out`, the model can also predict its own items as if it had not seen them."""
        votes, encoder = self._votes, load_encoder(self._settings.encoder)
        texts = [votes.text[item] for item in self._items]
        embeddings, labels = encoder.encode(texts, cache), len(votes.labels)
        # Folds go by text, so that copies of a text are held out together.
        digests = [digest(text) for text in texts]
        fold = np.array([int(text, 16) % FOLDS + 1 for text in digests])
        variants = [self._members]
        for held in range(1, FOLDS + 1) if hold_out else ():
            keeps = [(member, fold[member.rows] != held) for member in self._members]
            variants.append([Member(m.name, m.rows[keep], m.labels[keep]) for m, keep in keeps])
        # One thread gives the same sums on every run, and is faster at this size.
        import sklearn.linear_model  # noqa: F401  The limit only reaches loaded libraries.

        with threadpool_limits(1):
            strengths = [tune(embeddings, member, labels) for member in self._members]
            ensembles = [
                fit_ensemble(embeddings, members, strengths, self._weights, labels)
                for members in variants
            ]
        folds = fold.tolist() if hold_out else []
        header = Header(
            version=self.version(),
            control=votes.name,
            labels=votes.labels,
            encoder=encoder.name,
            encoder_checksum=encoder.checksum,
            members=tuple(member.name for member in self._members),
            held_out_items=dict(zip((votes.items[i] for i in self._items), folds, strict=False)),
            held_out_texts=dict(zip(digests, folds, strict=False)),
        )
        return Model(header, ensembles)


def _balanced(groups: Ints, weights: Floats) -> Floats:
    """Each group gets the same total, shared among its members by their weights."""
    within: Floats = weights / np.bincount(groups, weights)[groups]
    return within / max(len(np.unique(groups)), 1)
