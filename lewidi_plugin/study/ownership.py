"""One installation keeps a project. Another lacks its settings, plans and ledger.

Groups cannot be stored in Label Studio, where every annotator could read them. So the project only
names its keeper, and others refuse whatever they would get wrong.
"""

from collections.abc import Sequence

from lewidi_plugin.errors import InputError
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.description import Keeper, write_keeper
from lewidi_plugin.studio.records import Project
from lewidi_plugin.studio.registration import webhook_secret
from lewidi_plugin.study.project_settings import deciding_values
from lewidi_plugin.study.snapshot import Snapshot

#: Only the keeper's database has these: plans, and what the ledger has caught.
_RECORDS = "records"
#: Since when each adjudicator has ruled, where only the ledger says.
_RULINGS = "rulings"
_OTHER_SETTINGS = "settings"
_SHARE = "set LEWIDI_DATA_DIR or LEWIDI_DATABASE_URL as it has them"


def as_keeper(store: Store, snapshot: Snapshot, settings: Settings) -> Keeper | None:
    """`settings` are as the user has written them. None while any installation would do."""
    project, ledger = snapshot.project, snapshot.ledger
    has_records = (
        store.plans.count(project.id)
        or store.rulings.count(project.id)
        or ledger.originals
        or any(control.was_added for control in ledger.controls.values())
    )
    knows = (
        *_kinds_in(settings),
        *[_RULINGS] * snapshot.has_settings_of_the_ledger(settings),
        *[_RECORDS] * bool(has_records),
    )
    state = store.projects.find_same(project)
    is_needed = knows or (state and state.connected) or Keeper.named_in(project.description)
    return Keeper(store.installation, knows) if is_needed else None


def refuse_to_overwrite(studio: Studio, store: Store, project: Project, settings: Settings) -> None:
    """For whatever writes to a project."""
    keeper, is_known = Keeper.named_in(project.description), _is_known(store, project)
    take_over = f"run `lewidi sync {project.id} --take-over`"
    if keeper is not None and keeper.installation == store.installation:
        if not is_known and (lacking := _lacking(keeper, settings)):
            raise InputError(
                f"This database has lost project {project.id}, whose results were made with "
                f"{_in_words(lacking)} that are not here. Restore the database and lewidi.toml or, "
                f"to go on without them, {take_over}."
            )
        return
    if keeper is None and (is_known or not _is_connected_elsewhere(studio, store, project)):
        return
    raise InputError(
        f"Another installation of lewidi keeps project {project.id}. To share its database, "
        f"{_SHARE}. To take the project over, without its plans and its memory of edited "
        f"annotations and deleted accounts, copy its lewidi.toml here and {take_over}."
    )


def refuse_to_misread(store: Store, project: Project, settings: Settings) -> None:
    """For whatever only reads a project. Anyone who has all that decides its results may."""
    keeper = Keeper.named_in(project.description)
    if keeper is None or _is_kept_here(keeper, store, project):
        return
    if lacking := _lacking(keeper, settings):
        or_else = "" if {_RECORDS, _RULINGS} & set(lacking) else ", or copy its lewidi.toml here"
        raise InputError(
            f"The results of project {project.id} depend on {_in_words(lacking)} that another "
            f"installation of lewidi keeps. To share its database, {_SHARE}{or_else}."
        )


def refuse_a_blind_take_over(store: Store, project: Project, settings: Settings) -> None:
    """Whoever takes a project over must say what its groups and rulings are, if only none."""
    keeper = Keeper.named_in(project.description)
    if keeper is None or _is_kept_here(keeper, store, project):
        return
    key_of = {"groups": "groups", "adjudicators": "adjudicators", _RULINGS: "rulings_since"}
    keys = [key_of[kind] for kind in keeper.knows if kind in key_of]
    if unset := [
        f"`{key}`"
        for key in keys
        if key not in {*settings.model_fields_set, *deciding_values(settings)}
    ]:
        raise InputError(
            f"The results of project {project.id} depend on {', '.join(unset)}. Set that in "
            "lewidi.toml here, if only to an empty value. `lewidi doctor` in the other "
            "installation names its file, and gives `rulings_since`."
        )


def claim(studio: Studio, store: Store, project: Project, settings: Settings) -> None:
    """From now on, every other installation refuses to write."""
    keeper = Keeper.named_in(project.description)
    is_kept = keeper and _is_kept_here(keeper, store, project)
    store.projects.identify(project.id, project.identity)
    if not is_kept:
        # The next pull is then like a first one, which takes in the rulings on the tasks.
        store.projects.update(project.id, snapshot=None)
        write_keeper(studio, project.id, Keeper(store.installation, _kinds_in(settings)))


def keep_records(studio: Studio, store: Store, snapshot: Snapshot, settings: Settings) -> None:
    """Before a first ruling. From then on, no other installation gives results without it."""
    project = studio.project(snapshot.project.id)
    refuse_to_overwrite(studio, store, project, settings)
    store.projects.identify(project.id, project.identity)
    keeper = as_keeper(store, snapshot, settings)
    knows = dict.fromkeys([*(keeper.knows if keeper else ()), _RECORDS])
    write_keeper(studio, project.id, Keeper(store.installation, tuple(knows)))


def _is_kept_here(keeper: Keeper, store: Store, project: Project) -> bool:
    return keeper.installation == store.installation and _is_known(store, project)


def _is_known(store: Store, project: Project) -> bool:
    state = store.projects.find(project.id)
    return state is not None and state.identity == project.identity


def _is_connected_elsewhere(studio: Studio, store: Store, project: Project) -> bool:
    """For a project whose description has lost its keeper, or is from before there were any."""
    state = store.projects.find_same(project)
    return webhook_secret(studio, project.id) not in (None, state and state.webhook_secret)


def _kinds_in(settings: Settings) -> tuple[str, ...]:
    keys = deciding_values(settings).keys()
    named = [key for key in ("groups", "adjudicators") if key in keys]
    return (*named, *[_OTHER_SETTINGS] * bool(keys - set(named)))


def _lacking(keeper: Keeper, settings: Settings) -> list[str]:
    here = [*_kinds_in(settings), *[_RULINGS] * bool(settings.rulings_since)]
    return [kind for kind in keeper.knows if kind not in here]


def _in_words(kinds: Sequence[str]) -> str:
    words = {_RECORDS: "rulings, plans or other records", _RULINGS: "the dates of adjudicators"}
    *others, last = (words.get(kind, kind) for kind in kinds)
    return f"{', '.join(others)} and {last}" if others else last
