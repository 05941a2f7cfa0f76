"""A later release may add keys to what an earlier one gave. It may not drop or change any."""

import math

#: Models compute in single precision, and the default encoder with 8-bit integers, so their
#: figures differ a little between processors.
MODEL_TOLERANCE = 0.02
#: Sentences are for people, and can be reworded.
PROSE = (".message", ".warnings[0]")
#: Results that a release had wrong.
CORRECTED = {
    # 5a532a0 compared whole sets of ticks here, and single options where a group is overruled.
    ".controls.topics.group_pairs[0].differing",
}


#: Kinds of warning that a later release has added.
NEW_WARNINGS = {"partial_coverage"}


def differences(recorded, found, tolerance=1e-6, place=""):
    if place.endswith(".warnings") and isinstance(found, list):
        found = [one for one in found if one in recorded or not _is_new_warning(one)]
        # With the changelog's `--annotators`, there is no guess to tell of.
        recorded = [one for one in recorded if "ratings.csv: read" not in str(one)]
    if isinstance(recorded, dict) and isinstance(found, dict):
        recorded, found = _upgraded(recorded, found)
        for key, value in recorded.items():
            if key in found:
                yield from differences(value, found[key], tolerance, f"{place}.{key}")
            else:
                yield f"{place}.{key} is gone"
    elif isinstance(recorded, list) and isinstance(found, list) and len(recorded) == len(found):
        for number, (value, counterpart) in enumerate(zip(recorded, found, strict=True)):
            yield from differences(value, counterpart, tolerance, f"{place}[{number}]")
    elif isinstance(recorded, float) and isinstance(found, float):
        if not math.isclose(recorded, found, abs_tol=tolerance):
            yield f"{place} was {recorded}, and is {found}"
    elif recorded != found and not place.endswith(PROSE) and place not in CORRECTED:
        yield f"{place} was {recorded!r}, and is {found!r}"


def _upgraded(recorded, found):
    """As the changelog says: lost ties are counted now, and a person's κ on a scale is weighted."""
    if ties := "overruled_in_ties" not in recorded and found.get("overruled_in_ties"):
        found = found | {"overruled": {one: n - ties[one] for one, n in found["overruled"].items()}}
    if recorded.get("scale") in ("ordinal", "interval", "ratio") and "annotators" in recorded:
        people = {
            name: {key: value for key, value in own.items() if not key.startswith("kappa_with")}
            for name, own in recorded["annotators"].items()
        }
        recorded = recorded | {"annotators": people}
    return recorded, found


def _is_new_warning(entry):
    return isinstance(entry, dict) and entry.get("kind") in NEW_WARNINGS


def assert_kept(recorded, found, tolerance=1e-6):
    changed = list(differences(recorded, found, tolerance))
    assert not changed, [change[:300] for change in changed]


def key_paths(document, place=""):
    """The path of every key. Places in a list do not count, and task ids all read `N`."""
    paths = set()
    if isinstance(document, dict):
        for key, value in document.items():
            path = f"{place}.{'N' if key.isdecimal() else key}"
            paths |= {path} | key_paths(value, path)
    elif isinstance(document, list):
        for value in document:
            paths |= key_paths(value, place)
    return paths
