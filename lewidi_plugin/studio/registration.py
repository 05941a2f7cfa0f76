"""lewidi's ML backend and webhook in a project."""

from collections.abc import Iterable

from lewidi_plugin.models.predictors import PREDICTOR_NAMES
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.records import Backend, Webhook

#: What /setup and /predict call every model. Were it to change on retraining, Label Studio would
#: store another pre-label each time that a task is opened.
MODEL_VERSION = "lewidi"
SECRET_HEADER = "X-Lewidi-Secret"


def is_ours(backend: Backend) -> bool:
    return backend.model_version == MODEL_VERSION


def is_our_version(model_version: str) -> bool:
    """Whether a prediction is ours: the pre-label, or another predictor's for comparison."""
    return model_version in (
        MODEL_VERSION,
        *(f"{MODEL_VERSION}-{name}" for name in PREDICTOR_NAMES),
    )


def webhook_url(backend: Backend) -> str:
    return backend.url.rstrip("/") + "/webhook"


def is_our_webhook(hook: Webhook, backends: Iterable[Backend]) -> bool:
    return SECRET_HEADER in hook.headers or hook.url in map(webhook_url, backends)


def webhook_secret(studio: Studio, project: int) -> str | None:
    """The one that the project's webhook sends, if it has ours."""
    secrets = (str(hook.headers.get(SECRET_HEADER)) for hook in studio.webhooks(project))
    return next((secret for secret in secrets if secret.startswith(f"{project}.")), None)


def secure_webhook(
    studio: Studio,
    project: int,
    backend: Backend,
    secret: str,
    moved_from: Backend | None = None,
    *,
    muted: bool = False,
) -> bool:
    """Give the backend's webhook the secret, as Label Studio sends it no password.

    The secret names the project, so the webhook sends no payload. For that, Label Studio would
    count the project's tasks within each annotator's submit.

    `moved_from` is the backend as it was before `connect` saved it again. Its webhook is moved
    along and turned on. A `muted` one is sent for no event.

    Returns whether there is such a webhook.
    """
    url = webhook_url(backend)
    hooks = {hook.url: hook for hook in studio.webhooks(project)}
    hook = hooks.get(url) or hooks.get(webhook_url(moved_from or backend))
    if hook is None:
        return False
    has_secret = hook.headers.get(SECRET_HEADER) == secret
    if moved_from or hook.url != url or not has_secret or hook.send_payload:
        headers = hook.headers | {SECRET_HEADER: secret}
        studio.save_webhook(
            project, hook.id, url=url, headers=headers, is_active=True, send_payload=False
        )
    is_muted = not hook.send_for_all_actions
    if is_muted != muted:
        studio.save_webhook(project, hook.id, url=url, send_for_all_actions=not muted)
    return True
