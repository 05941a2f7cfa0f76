"""Connects a project: first finds out what that would change, then does it."""

import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from lewidi_plugin.data.annotators import (
    REST,
    adjudicators_of,
    adjudicators_since,
    group_members,
    refuse_grouped_adjudicators,
)
from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.models.pretrained import REGARD_MODEL
from lewidi_plugin.project.prelabel.prelabels import pretrained_for
from lewidi_plugin.settings import START, Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import usable_controls
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.api.refusals import LOCAL_ADDRESS
from lewidi_plugin.studio.api.sdk import web_address
from lewidi_plugin.studio.label_config import LabelConfig, parse_label_config
from lewidi_plugin.studio.overlap import Overlaps
from lewidi_plugin.studio.records import Backend, Project, User
from lewidi_plugin.studio.registration import SECRET_HEADER, is_ours, secure_webhook, webhook_url
from lewidi_plugin.study.snapshot import stored_ledger

BACKEND_TITLE = "lewidi"


@dataclass(frozen=True)
class ConnectionPlan:
    project: Project
    url: str
    controls: list[str]
    #: Our backend, if the project has it already.
    existing: Backend | None
    #: The overlap if it changes on any task, and how many finished tasks that reopens.
    new_overlap: int | None
    reopens: int
    #: In words, what selecting our pre-labels would replace.
    replaces: str | None
    warnings: list[str]

    @property
    def title(self) -> str:
        return self.existing.title if self.existing else BACKEND_TITLE


def plan_connection(
    studio: Studio, store: Store, project_id: int, url: str, overlap: int | None, settings: Settings
) -> ConnectionPlan:
    """It changes nothing."""
    _check_url(url)
    project = studio.project(project_id)
    users = studio.users()
    ledger = stored_ledger(store, project)
    names = ledger.names(users)
    controls = usable_controls(project, settings)
    existing = next(iter(studio.backends(project_id)), None)
    if existing and not is_ours(existing) and existing.url.rstrip("/") != url.rstrip("/"):
        raise InputError(
            f"The backend {existing.title!r} is in the way: Label Studio calls only a project's "
            "first. Remove it under Settings → Model, and connect again."
        )
    new_overlap = overlap
    if overlap == project.maximum_annotations and not tasks_short_of_overlap(studio, project):
        new_overlap = None
    warnings = overlap_warnings(overlap or project.maximum_annotations, settings, names, users)
    if studio.refuses_address(project_id, url):
        raise InputError(LOCAL_ADDRESS)
    warnings += _other_warnings(parse_label_config(project.label_config), settings)
    return ConnectionPlan(
        project=project,
        url=url,
        controls=controls,
        existing=existing,
        new_overlap=new_overlap,
        reopens=_count_reopening(studio, Overlaps(project, users, settings, ledger), new_overlap),
        replaces=_selected_now(project, existing.title if existing else BACKEND_TITLE),
        warnings=warnings,
    )


def connect_project(
    studio: Studio, store: Store, environment: Environment, plan: ConnectionPlan, select: bool
) -> None:
    """With `select`, annotators are shown our pre-labels."""
    project = plan.project
    existing_id = plan.existing.id if plan.existing else None
    backend = studio.save_backend(
        project.id, existing_id, url=plan.url, title=plan.title, **_login(environment)
    )
    if not any(map(is_ours, studio.backends(project.id))):
        if plan.existing is None:
            hooks = [
                hook for hook in studio.webhooks(project.id) if hook.url == webhook_url(backend)
            ]
            for hook in hooks:
                studio.delete(hook)
            studio.delete(backend)
        raise InputError(
            "Label Studio got no answer from lewidi at that address. Check --url; for a local "
            "address, start Label Studio with SSRF_PROTECTION_ENABLED=false too."
        )
    store.projects.identify(project.id, project.identity)
    secret = store.projects.get(project.id).webhook_secret
    if not secure_webhook(studio, project.id, backend, secret, moved_from=plan.existing):
        studio.save_webhook(
            project.id,
            None,
            url=webhook_url(backend),
            headers={SECRET_HEADER: secret},
            send_payload=False,
        )

    if plan.new_overlap:
        _set_overlap(studio, store, project, plan.new_overlap)
    if select:
        if project.model_version != plan.title or not project.show_collab_predictions:
            earlier = project.model_dump_json(include={"model_version", "show_collab_predictions"})
            store.projects.update(project.id, earlier_selection=earlier)
        studio.update_project(project, model_version=plan.title, show_collab_predictions=True)
    store.projects.update(
        project.id, connected=True, backend_url=backend.address, due_at=time.time()
    )


def tasks_short_of_overlap(studio: Studio, project: Project) -> int:
    """How many have a lower overlap than the project, unless it gives that only to a cohort."""
    if project.has_cohort:
        return 0
    return sum(task.overlap < project.maximum_annotations for task in studio.stamps(project.id))


def last_votes(
    studio: Studio, store: Store, project_id: int, people: Collection[str]
) -> dict[str, datetime]:
    """When each of the people last annotated, if they have and are no adjudicator yet."""
    if not people:
        return {}
    users = studio.users()
    ledger = stored_ledger(store, studio.project(project_id))
    names = ledger.names(users)
    named = adjudicators_of(people, names)
    tasks = [task for page in studio.task_pages(project_id) for task in page]
    times = {
        names[str(user.id)]: ledger.last_made_by(user.id, tasks)
        for user in users
        if names[str(user.id)] in named and user.id not in ledger.adjudicators
    }
    return {name: at for name, at in times.items() if at}


def check_people(settings: Settings, names: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Returns each member's group, and the adjudicators. It refuses a name that is unknown."""
    group_of = group_members(settings.groups, names)
    since = adjudicators_since(settings, names)
    refuse_grouped_adjudicators([name for name in since if since[name] == START], group_of)
    return group_of, list(since)


def overlap_warnings(
    overlap: int, settings: Settings, names: Mapping[str, str], users: Iterable[User]
) -> list[str]:
    group_of, adjudicators = check_people(settings, names)
    voters = {names[str(user.id)] for user in users} - set(adjudicators)
    warnings = []
    if overlap == 1:
        warnings.append(
            "Each task leaves the label stream after one vote, so there is no agreement to "
            "measure. Raise that with `lewidi connect --overlap`."
        )
    if len(voters) < overlap:
        warnings.append(
            f"The overlap is {overlap}, and only {counted(len(voters), 'account')} can vote. "
            "A task gets its result once those have had it, so invite the others first."
        )
    for group in settings.groups:
        others = len({person for person in voters if group_of.get(person, REST) != group})
        if others >= overlap:
            warnings.append(
                f"With an overlap of {overlap}, the {counted(others, 'account')} outside {group!r} "
                f"can finish tasks without it. An overlap of {others + 1} rules that out if all "
                "of them label."
            )
    return warnings


def _other_warnings(config: LabelConfig, settings: Settings) -> list[str]:
    warnings = []
    if settings.groups and settings.write_balanced:
        warnings.append(
            "Every account can read the votes and the balanced labels, which together can reveal "
            "who is in a small group."
        )
    models = [
        pretrained_for(control, settings)
        for control in config.controls.values()
        if control.question.takes_labels
    ]
    if not settings.mask_terms and any(model and model.version == REGARD_MODEL for model in models):
        warnings.append(
            f"For these labels, the first pre-labels come from {REGARD_MODEL}, which needs the "
            "extra `pretrained` and expects demographic terms masked. List them under "
            '`mask_terms` in lewidi.toml, or do without it: pretrained = "none".'
        )
    if config.left_out:
        warnings.append(f"Left out, as lewidi cannot measure them: {', '.join(config.left_out)}.")
    return warnings


def _selected_now(project: Project, our_title: str) -> str | None:
    if not project.show_collab_predictions:
        return "Pre-labelling is turned off in this project."
    if project.model_version not in ("", our_title):
        return f"Annotators now see the predictions {project.model_version!r}, which stay stored."
    return None


def _login(environment: Environment) -> dict[str, str]:
    if environment.basic_auth_pass is None:
        return {"auth_method": "NONE"}
    return {
        "auth_method": "BASIC_AUTH",
        "basic_auth_user": environment.basic_auth_user,
        "basic_auth_pass": environment.basic_auth_pass.get_secret_value(),
    }


def _check_url(url: str) -> None:
    parsed = web_address(url)
    if parsed is None or parsed.userinfo:
        raise InputError(
            "Give --url an address such as http://localhost:9090. "
            "A password goes in BASIC_AUTH_PASS."
        )


def _set_overlap(studio: Studio, store: Store, project: Project, overlap: int) -> None:
    studio.update_project(project, maximum_annotations=overlap)
    # Once some tasks have an overlap of their own, Label Studio changes only those, except to 1.
    if tasks_short_of_overlap(studio, studio.project(project.id)):
        studio.update_project(project, maximum_annotations=1)
        studio.update_project(project, maximum_annotations=overlap)
        store.projects.update(project.id, circumstances=None)


def _count_reopening(studio: Studio, overlaps: Overlaps, overlap: int | None) -> int:
    if overlap is None:
        return 0
    project = overlaps.project
    tasks = (task for page in studio.task_pages(project.id) for task in page)
    reached = (task for task in tasks if task.overlap > 1 or not project.has_cohort)
    return sum(task.is_labeled and len(overlaps.voters(task)) < overlap for task in reached)
