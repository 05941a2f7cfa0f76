"""One installation keeps a project. Another lacks its settings, plans and ledger.

Groups cannot be stored in Label Studio, where every annotator could read them. So the project only
names its keeper, and others refuse whatever they would get wrong.
"""

from collections.abc import Sequence

from lewidi_plugin.errors import InputError
from lewidi_plugin.findings.project_settings import deciding_values
from lewidi_plugin.findings.snapshot import Snapshot
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.description import Keeper, has_summary, write_keeper
from lewidi_plugin.studio.records import Project
from lewidi_plugin.studio.registration import webhook_secret

#: Only the keeper's database has these: plans, and what the ledger has caught.
_RECORDS = "records"
_OTHER_SETTINGS = "settings"
_SHARE = "set LEWIDI_DATA_DIR or LEWIDI_DATABASE_URL as it has them"


def as_keeper(store: Store, snapshot: Snapshot, settings: Settings) -> Keeper:
    """`settings` are as the user has written them."""
    ledger = snapshot.ledger
    has_records = (
        store.plans.count(snapshot.project.id)
        or ledger.originals
        or any(control.was_added for control in ledger.controls.values())
        or snapshot.settings != settings
    )
    return Keeper(store.installation, (*_kinds_in(settings), *[_RECORDS] * bool(has_records)))


def refuse_to_overwrite(studio: Studio, store: Store, project: Project, settings: Settings) -> None:
    """For whatever writes to a project."""
    keeper, state = Keeper.named_in(project.description), store.projects.find_same(project)
    is_known = state is not None and state.identity is not None
    take_over = f"run `lewidi sync {project.id} --take-over`"
    if keeper is not None and keeper.installation == store.installation:
        if not is_known and (lacking := _lacking(keeper, settings)):
            raise InputError(
                f"This database has lost project {project.id}, whose results were made with "
                f"{_in_words(lacking)} that are not here. Restore the database and lewidi.toml or, "
                f"to go on without them, {take_over}."
            )
        return
    if keeper is None and (is_known or not _has_traces(studio, project, state)):
        return
    raise InputError(
        f"Another installation of lewidi keeps project {project.id}. To share its database, "
        f"{_SHARE}. To take the project over, without its plans and what else it remembers, copy "
        f"its lewidi.toml here and {take_over}."
    )


def refuse_to_misread(store: Store, project: Project, settings: Settings) -> None:
    """For whatever only reads a project. Anyone who has all that decides its results may."""
    keeper, state = Keeper.named_in(project.description), store.projects.find_same(project)
    if keeper is None or (state and state.identity and keeper.installation == store.installation):
        return
    if lacking := _lacking(keeper, settings):
        or_else = "" if _RECORDS in lacking else ", or copy its lewidi.toml here"
        raise InputError(
            f"The results of project {project.id} depend on {_in_words(lacking)} that another "
            f"installation of lewidi keeps. To share its database, {_SHARE}{or_else}."
        )


def take_over(studio: Studio, store: Store, project: Project, settings: Settings) -> None:
    """From now on, the installation that kept it refuses to write."""
    store.projects.identify(project.id, project.identity)
    write_keeper(studio, project.id, Keeper(store.installation, _kinds_in(settings)))


def _has_traces(studio: Studio, project: Project, state: ProjectState | None) -> bool:
    """Of an installation that has not named itself, as before its first sync."""
    ours = (None, state and state.webhook_secret)
    return has_summary(project.description) or webhook_secret(studio, project.id) not in ours


def _kinds_in(settings: Settings) -> tuple[str, ...]:
    keys = deciding_values(settings).keys()
    named = [key for key in ("groups", "adjudicators") if key in keys]
    return (*named, *[_OTHER_SETTINGS] * bool(keys - set(named)))


def _lacking(keeper: Keeper, settings: Settings) -> list[str]:
    return [kind for kind in keeper.knows if kind not in _kinds_in(settings)]


def _in_words(kinds: Sequence[str]) -> str:
    *others, last = ("plans or other records" if kind == _RECORDS else kind for kind in kinds)
    return f"{', '.join(others)} and {last}" if others else last
