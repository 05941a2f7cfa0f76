"""Results in `task.meta["lewidi"]`, and when they need writing."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lewidi_plugin.data.rulings import KeptRuling

KEY = "lewidi"
FORMAT = 1
#: A probability that moves by no more than this is not worth a write.
MATERIAL_CHANGE = 0.01
#: Every vote in the project moves it a little, so it is given more room.
CERTAINTY = "certainty"
MATERIAL_CERTAINTY_CHANGE = 0.05

#: In a ruling that lewidi keeps: its time, and its label as annotations hold it, if that differs.
RULED_AT = "ruled_at"
ALIAS = "alias"

#: The section that is always there, even if it is empty.
_FIRST_SECTION = "controls"


class Place(NamedTuple):
    #: The key of the control's kind.
    section: str
    control: str


#: Each control's results on one task. Empty for a task that should show none.
Results = Mapping[Place, Mapping[str, Any]]


def has_room(meta: Any) -> bool:
    """False if `meta` is no object, or our key holds someone else's value or a newer format."""
    if not isinstance(meta, dict):
        return not meta
    if KEY not in meta:
        return True
    return isinstance(meta[KEY], dict) and meta[KEY].get("format") == FORMAT


def stored_results(meta: Any) -> Results:
    """Without whatever someone has edited out of shape."""
    ours = meta[KEY] if meta and has_room(meta) and KEY in meta else {}
    return {
        Place(section, name): own
        for section, controls in ours.items()
        if isinstance(controls, dict)
        for name, own in controls.items()
        if isinstance(own, dict) and isinstance(own.get("soft"), dict)
    }


def copied_rulings(task: str, meta: Any, in_aliases: bool = False) -> list[KeptRuling]:
    """Those that lewidi keeps. `in_aliases` is for an export without its config."""
    copies = []
    for place, own in stored_results(meta).items():
        ruling = own.get("ruling")
        if isinstance(ruling, dict) and isinstance(at := ruling.get(RULED_AT), str):
            answers = (one for key, one in ruling.items() if key not in (RULED_AT, ALIAS, "stale"))
            answer = ruling[ALIAS] if in_aliases and ALIAS in ruling else next(answers, None)
            seen = "others" if ruling.get("stale") else ""
            copies.append(KeptRuling(place.control, task, answer, at=at, votes=seen))
    return copies


def needs_writing(meta: Any, results: Results) -> bool:
    """Whether the results are a material change from those stored."""
    if not has_room(meta):
        return False
    if not meta or KEY not in meta:
        return bool(results)
    return not results or _differs(meta[KEY], _sections(results))


def with_results(meta: Any, results: Results) -> dict[str, Any]:
    others = {key: value for key, value in (meta or {}).items() if key != KEY}
    return others | {KEY: _sections(results)} if results else others


def _sections(results: Results) -> dict[str, Any]:
    sections: dict[str, Any] = {"format": FORMAT, _FIRST_SECTION: {}}
    for (section, control), own in results.items():
        sections.setdefault(section, {})[control] = own
    return sections


def _differs(stored: Any, wanted: Any, path: tuple[str, ...] = ()) -> bool:
    """Probabilities may move a little, and all else must be equal."""
    if stored == wanted:
        return False
    match path:
        case (_, _, "soft", _, *_) if _are_numbers(wanted):
            return _moved(stored, wanted)
        case (_, _, key) if key == CERTAINTY:
            return certainty_moved(stored, wanted)
        case (_, _, "hard", _, "support"):
            return _moved({"support": stored}, {"support": wanted})
    if isinstance(wanted, dict) and isinstance(stored, dict) and stored.keys() == wanted.keys():
        return any(_differs(stored[key], own, (*path, key)) for key, own in wanted.items())
    if isinstance(wanted, list) and isinstance(stored, list) and len(stored) == len(wanted):
        return any(_differs(one, other, path) for one, other in zip(stored, wanted, strict=True))
    return True


def certainty_moved(stored: object, wanted: object) -> bool:
    if isinstance(stored, int | float) and isinstance(wanted, int | float):
        return abs(stored - wanted) > MATERIAL_CERTAINTY_CHANGE
    return stored != wanted


def _are_numbers(shares: object) -> bool:
    return isinstance(shares, dict) and all(isinstance(one, int | float) for one in shares.values())


def _moved(stored: Any, wanted: Mapping[str, float]) -> bool:
    if not _are_numbers(stored):
        return True
    changes = (abs(stored.get(label, 0) - wanted.get(label, 0)) for label in {*stored, *wanted})
    return any(change > MATERIAL_CHANGE for change in changes)
