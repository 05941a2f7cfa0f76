"""Connects a project: first finds out what that would change, then does it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from lewidi_plugin.data.annotators import (
    REST,
    adjudicators_of,
    group_members,
    refuse_grouped_adjudicators,
)
from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.models.external.pretrained import REGARD_MODEL
from lewidi_plugin.project.prelabel.serving import pretrained_for
from lewidi_plugin.settings import Environment, Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import usable_controls, user_names
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.api.refusals import LOCAL_ADDRESS
from lewidi_plugin.studio.api.sdk import web_address
from lewidi_plugin.studio.label_config import LabelConfig, parse_label_config
from lewidi_plugin.studio.overlap import Overlaps
from lewidi_plugin.studio.records import Backend, Project
from lewidi_plugin.studio.registration import SECRET_HEADER, is_ours, secure_webhook, webhook_url

BACKEND_TITLE = "lewidi"


@dataclass(frozen=True)
class ConnectionPlan:
    project: Project
    url: str
    controls: list[str]
    #: Our backend, if the project has it already.
    existing: Backend | None
    #: The overlap if it changes, and how many finished tasks that reopens.
    new_overlap: int | None
    reopens: int
    #: In words, what selecting our pre-labels would replace.
    replaces: str | None
    warnings: list[str]

    @property
    def title(self) -> str:
        return self.existing.title if self.existing else BACKEND_TITLE


def plan_connection(
    studio: Studio, project_id: int, url: str, overlap: int | None, settings: Settings
) -> ConnectionPlan:
    """It changes nothing."""
    _check_url(url)
    project = studio.project(project_id)
    users = studio.users()
    names = user_names(users)
    controls = usable_controls(project, settings)
    existing = next(iter(studio.backends(project_id)), None)
    if existing and not is_ours(existing) and existing.url.rstrip("/") != url.rstrip("/"):
        raise InputError(
            f"The backend {existing.title!r} is in the way: Label Studio calls only a project's "
            "first. Remove it under Settings → Model, and connect again."
        )
    new_overlap = None if overlap == project.maximum_annotations else overlap
    warnings = overlap_warnings(overlap or project.maximum_annotations, settings, names)
    if studio.refuses_address(project_id, url):
        raise InputError(LOCAL_ADDRESS)
    warnings += _other_warnings(parse_label_config(project.label_config), settings)
    return ConnectionPlan(
        project=project,
        url=url,
        controls=controls,
        existing=existing,
        new_overlap=new_overlap,
        reopens=_count_reopening(studio, Overlaps(project, users, settings), new_overlap),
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
        raise InputError(
            "Label Studio saved the backend, but got no answer from lewidi there. Check --url; for "
            "a local address, start Label Studio with SSRF_PROTECTION_ENABLED=false too."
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

    changes: dict[str, object] = {}
    if plan.new_overlap:
        changes["maximum_annotations"] = plan.new_overlap
    if select:
        if project.model_version != plan.title or not project.show_collab_predictions:
            earlier = project.model_dump_json(include={"model_version", "show_collab_predictions"})
            store.projects.update(project.id, earlier_selection=earlier)
        changes.update(model_version=plan.title, show_collab_predictions=True)
    if changes:
        studio.update_project(project.id, **changes)
    store.projects.update(
        project.id, connected=True, backend_url=backend.address, due_at=time.time()
    )


def overlap_warnings(overlap: int, settings: Settings, names: Mapping[str, str]) -> list[str]:
    group_of = group_members(settings.groups, names)
    adjudicators = adjudicators_of(settings.adjudicators, names)
    refuse_grouped_adjudicators(adjudicators, group_of)
    voters = set(names.values()) - set(adjudicators)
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
            "who is in a small group. `write_balanced = false` withholds them."
        )
    models = [pretrained_for(control, settings) for control in config.controls.values()]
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


def _count_reopening(studio: Studio, overlaps: Overlaps, overlap: int | None) -> int:
    if overlap is None:
        return 0
    project = overlaps.project
    all_tasks = 0
    with_own_overlap = 0
    any_has_own_overlap = False
    for page in studio.task_pages(project.id):
        for task in page:
            any_has_own_overlap |= task.overlap > 1
            voters = set(task.completers(project.skips_count)) - overlaps.adjudicators
            if task.is_labeled and len(voters) < overlap:
                all_tasks += 1
                if task.overlap > 1:
                    with_own_overlap += 1
    # If some tasks already have an overlap, Label Studio changes only those.
    return with_own_overlap if any_has_own_overlap else all_tasks
