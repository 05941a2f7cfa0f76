"""Connects a project: first finds out what that would change, then does it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import httpx

from lewidi_plugin.data.annotators import REST, group_members
from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.models.external.pretrained import REGARD_MODEL, Pretrained
from lewidi_plugin.settings import Environment, Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import usable_controls, user_names
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.label_config import LabelConfig, parse_label_config
from lewidi_plugin.studio.records import Backend, Project
from lewidi_plugin.studio.registration import SECRET_HEADER, is_ours, secure_webhook, webhook_url

TITLE = "lewidi"


@dataclass(frozen=True)
class Plan:
    project: Project
    url: str
    controls: list[str]
    #: Our backend, if the project has it already.
    existing: Backend | None
    #: The new overlap if it changes, and how many finished tasks that reopens.
    overlap: int | None
    reopens: int
    #: What selecting our pre-labels would replace.
    replaces: str | None
    warnings: list[str]


def plan_connection(
    studio: Studio, project_id: int, url: str, overlap: int | None, settings: Settings
) -> Plan:
    """Reads only."""
    _check_url(url)
    project, users = studio.project(project_id), studio.users()
    config = parse_label_config(project.label_config)
    controls = usable_controls(project, settings)
    people = user_names(users)
    existing = next(iter(studio.backends(project_id)), None)
    if existing and not (is_ours(existing) or existing.url.rstrip("/") == url.rstrip("/")):
        raise InputError(
            f"The backend {existing.title!r} is in the way: Label Studio calls only a project's "
            "first. Remove it under Settings → Model, and connect again."
        )
    replaces = None
    if not project.show_collab_predictions:
        replaces = "Pre-labelling is turned off in this project."
    elif project.model_version not in ("", existing.title if existing else TITLE):
        replaces = (
            f"Annotators now see the predictions {project.model_version!r}, which stay stored."
        )
    overlap = None if overlap == project.maximum_annotations else overlap
    warnings = overlap_warnings(overlap or project.maximum_annotations, settings, people)
    warnings += _warnings(config, settings)
    reopens = _count_reopening(studio, project, overlap) if overlap else 0
    return Plan(project, url, controls, existing, overlap, reopens, replaces, warnings)


def connect(
    studio: Studio, store: Store, environment: Environment, plan: Plan, select: bool
) -> None:
    project, existing = plan.project.id, plan.existing
    login: dict[str, str] = {"auth_method": "NONE"}
    if environment.basic_auth_pass is not None:
        login = {
            "auth_method": "BASIC_AUTH",
            "basic_auth_user": environment.basic_auth_user,
            "basic_auth_pass": environment.basic_auth_pass.get_secret_value(),
        }
    title = existing.title if existing else TITLE
    backend = studio.save_backend(
        project, existing.id if existing else None, url=plan.url, title=title, **login
    )
    if not any(map(is_ours, studio.backends(project))):
        raise InputError(
            "Label Studio saved the backend, but got no answer from lewidi there. Check --url; for "
            "a local address, start Label Studio with SSRF_PROTECTION_ENABLED=false too."
        )
    store.projects.identify(project, plan.project.identity)
    secret = store.projects.get(project).webhook_secret
    if not secure_webhook(studio, project, backend, secret, existing):
        studio.save_webhook(
            project, None, url=webhook_url(backend), headers={SECRET_HEADER: secret}
        )
    changes: dict[str, object] = {"maximum_annotations": plan.overlap} if plan.overlap else {}
    if select:
        if plan.project.model_version != title or not plan.project.show_collab_predictions:
            earlier = plan.project.model_dump_json(
                include={"model_version", "show_collab_predictions"}
            )
            store.projects.update(project, earlier_selection=earlier)
        changes |= {"model_version": title, "show_collab_predictions": True}
    if changes:
        studio.update_project(project, **changes)
    store.projects.update(project, connected=True, backend_url=backend.address, due_at=time.time())


def _check_url(url: str) -> None:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo:
        raise InputError(
            "Give --url an address such as http://localhost:9090. "
            "A password goes in BASIC_AUTH_PASS."
        )


def _count_reopening(studio: Studio, project: Project, overlap: int) -> int:
    tasks = [
        (task.overlap, task.is_labeled and task.completions(project.skips_count) < overlap)
        for page in studio.task_pages(project.id)
        for task in page
    ]
    # If some tasks already have an overlap, Label Studio changes only those.
    cohort = [reopens for current, reopens in tasks if current > 1]
    return sum(cohort or (reopens for _, reopens in tasks))


def overlap_warnings(overlap: int, settings: Settings, people: Mapping[str, str]) -> list[str]:
    membership = group_members(settings.groups, people)
    groups = [membership.get(person, REST) for person in set(people.values())]
    warnings = []
    if overlap == 1:
        warnings.append(
            "Each task leaves the label stream after one vote, so there is no agreement to "
            "measure. Raise that with `lewidi connect --overlap`."
        )
    for group in settings.groups:
        if (others := len(groups) - groups.count(group)) >= overlap:
            warnings.append(
                f"With an overlap of {overlap}, the {counted(others, 'account')} outside {group!r} "
                f"can finish tasks without it. An overlap of {others + 1} rules that out if all "
                "of them label."
            )
    return warnings


def _warnings(config: LabelConfig, settings: Settings) -> list[str]:
    warnings = []
    if settings.groups and settings.write_balanced:
        warnings.append(
            "Every account can read the votes and the balanced labels, which together can reveal "
            "who is in a small group. `write_balanced = false` withholds them."
        )
    chosen = (
        Pretrained.chosen(settings, c.question.labels or ()) for c in config.controls.values()
    )
    if not settings.mask_terms and any(model and model.name == REGARD_MODEL for model in chosen):
        warnings.append(
            "The regard model expects demographic terms masked. List them in `mask_terms`."
        )
    if config.left_out:
        warnings.append(f"Left out, as they do not classify a task: {', '.join(config.left_out)}.")
    return warnings
