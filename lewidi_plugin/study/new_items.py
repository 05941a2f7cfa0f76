"""Plans which of the items without votes to label next."""

from collections.abc import Container, Sequence

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.errors import InputError
from lewidi_plugin.models.text.features import Featuriser, encode_texts
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.models.training import Training, usual_fields
from lewidi_plugin.settings import DEFAULT_PREDICTOR
from lewidi_plugin.stats.planning.new_items import choose_new
from lewidi_plugin.stats.planning.plans import NewItems, Plan
from lewidi_plugin.study.control import ControlStudy

_MAX_NGRAMS = 50_000
_TEXTS_AT_ONCE = 10_000


def plan_new_items(
    control: ControlStudy, budget: int, seed: int, available: Container[str] | None
) -> Plan:
    """In a project, a plan whose tasks still wait for a first vote goes on."""
    texts, voted = control.all_texts, set(control.counted.items)
    plans = control.resources.history.plans
    if control.project and (last := next((plan for plan in reversed(plans) if plan.new), None)):
        waiting = control.answers.open_items.intersection(one.id for one in last.items) - voted
        if waiting:
            return last
    taken = voted | {one.id for plan in plans if plan.is_for_new_items for one in plan.items}
    free = [
        item
        for item in texts.index
        if item not in taken and (available is None or item in available)
    ]
    if not free:
        raise InputError(
            "Every item has votes or is planned. Add new ones: as tasks, or as rows with "
            "a text and "
            "no annotator or label."
        )
    if not texts[free].any():
        raise InputError(
            "--new chooses by the texts, and these items have none. Name them with --text."
        )
    # A second copy of a text would teach nothing.
    seen = set(texts[texts.index.isin(list(taken))]) | {""}
    different = texts[free][~texts[free].isin(seen)].drop_duplicates()
    candidates = different if len(different) >= min(budget, len(free)) else texts[free]
    vectors, doubts = _read(control, candidates.tolist())
    return Plan(
        control=control.name,
        candidates=len(candidates),
        items=choose_new(candidates.index.tolist(), vectors, doubts, budget, seed),
        new=NewItems(of_tasks=control.answers.has_server_ids),
    )


def doubt_in(soft: Floats, is_multiple: bool) -> Floats:
    """The chance that two votes would differ, on the least sure option if there are several."""
    if is_multiple:
        return np.asarray((2 * soft * (1 - soft)).max(axis=1))
    return np.asarray(1 - (soft**2).sum(axis=1))


def _read(control: ControlStudy, texts: Sequence[str]) -> tuple[Floats, Floats | None]:
    """Each text's vector, and the model's doubt if the votes are enough for one."""
    cache, model = control.resources.cache, _model(control)
    if model is None:
        encoded = encode_texts(texts, control.settings.encoder, usual_fields(texts), cache)
        return Featuriser.fit(encoded, _MAX_NGRAMS).features(encoded).compact(), None
    header, vectors, soft = model.header, [], []
    model.load()
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        part = texts[start : start + _TEXTS_AT_ONCE]
        features = model.featuriser.features(
            encode_texts(part, header.encoder, header.fields, cache)
        )
        vectors.append(features.compact())
        soft.append(model.apply(features, np.zeros(len(part), dtype=int)).soft)
    return np.vstack(vectors), doubt_in(np.vstack(soft), header.multiple)


def _model(control: ControlStudy) -> TrainedModel | None:
    """Of answers that are more than labels, it learns which labels they use."""
    if control.stored_model or (choice := control.counted.as_choice) is None or not len(choice):
        return control.stored_model
    training = Training(choice, control.settings.overridden(predictor=DEFAULT_PREDICTOR))
    return None if training.shortfall() else training.fit(control.resources.cache, hold_out=False)
