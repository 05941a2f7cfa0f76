"""Settings from the environment and from `lewidi.toml`. Every default stands here."""

import os
import re
import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Final, Literal, Self

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)

from lewidi_plugin.errors import InputError, first_line

DEFAULT_PORT = 9090
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_BASE_MODEL = "distilbert/distilroberta-base"
DEFAULT_PREDICTOR = "pooled"
MAX_MODEL_ANNOTATORS = 50
NO_ENCODER = "tfidf"
GROUND_TRUTH = "ground_truth"
#: In the working folder, unless LEWIDI_CONFIG names another.
SETTINGS_FILE = Path("lewidi.toml")

_LOOPBACK = re.compile(r"(?<=//)(localhost|127\.0\.0\.1|\[::1\])(?=[:/]|$)", re.IGNORECASE)
_ADDRESS = r"^https?://[^\s\[\]@]+$"


#: In place of a moment: before every annotation.
START: Final = "start"
_Moment = Annotated[
    datetime, AfterValidator(lambda at: at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC))
]
Since = _Moment | Literal["start"]


def without_login(url: str) -> str:
    """An address without any user name and password in it, or a closing slash."""
    return re.sub(r"(?<=//)[^/]*@", "", url.strip(), count=1).rstrip("/")


def for_a_browser(url: str) -> str:
    """Only a container knows Docker's name for the computer that the browser runs on."""
    return re.sub(r"(?<=//)host\.docker\.internal(?=[:/]|$)", "localhost", url, count=1)


class Environment(BaseModel):
    model_config = ConfigDict(frozen=True)

    label_studio_url: str = "http://localhost:8080"
    label_studio_api_key: SecretStr | None = None
    basic_auth_user: str = "lewidi"
    basic_auth_pass: SecretStr | None = None
    redis_url: SecretStr | None = None
    port: int = Field(DEFAULT_PORT, ge=1, le=65535)
    log_level: Annotated[
        Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"], BeforeValidator(str.upper)
    ] = "INFO"
    lewidi_data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("lewidi"))
    lewidi_database_url: SecretStr | None = None
    lewidi_config: Path | None = None
    #: In a container, the name of its host, which is what the user means by "localhost".
    lewidi_localhost: str | None = Field(None, pattern=r"^[\w.-]+$")

    def reachable(self, url: str) -> str:
        """An address that the user gave, as this process must call it."""
        return _LOOPBACK.sub(self.lewidi_localhost, url, count=1) if self.lewidi_localhost else url

    @property
    def studio_url(self) -> str:
        return without_login(self.label_studio_url)

    @property
    def local_backend_url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @classmethod
    def read(cls) -> Self:
        """Each field from the variable of its name, in any letter case. An empty one is unset."""
        variables = {name.lower(): value for name, value in os.environ.items() if value}
        try:
            return cls.model_validate(variables)
        except ValidationError as error:
            problem = error.errors()[0]
            variable = str(problem["loc"][0]).upper()
            raise InputError(f"Correct {variable}: {problem['msg']}.") from None


class ModelKind(StrEnum):
    """Where a model annotator's labels are."""

    ANNOTATOR = "annotator"
    COLUMN = "column"
    PREDICTIONS = "predictions"
    CHAT = "chat"


@dataclass(frozen=True)
class ModelSource:
    kind: ModelKind
    name: str

    @classmethod
    def parse(cls, written: str) -> Self:
        kind, _, name = (part.strip() for part in written.partition(":"))
        if kind.lower() not in list(ModelKind) or not name:
            raise ValueError(
                "write annotator:NAME, column:FIELD, predictions:VERSION or chat:NAME, "
                f"not {written!r}"
            )
        return cls(ModelKind(kind.lower()), name)

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"


class ChatSettings(BaseModel):
    """An OpenAI-compatible endpoint."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    url: str = Field(pattern=r"^https?://[^\s@?#]+$")
    model: str
    #: The environment variable that holds the key, if it takes one.
    key_variable: str | None = None
    #: In place of the guidelines. With {text} in it, it is the whole message.
    prompt: str | None = None
    temperature: float = Field(0.0, ge=0, le=2)
    max_tokens: PositiveInt = 2_000
    #: How many calls are under way at a time.
    parallel: int = Field(4, ge=1, le=64)


class ControlSettings(BaseModel):
    """What can differ between the controls of one project."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    labels: list[str] | None = Field(None, min_length=1)
    scale: Literal["nominal", "ordinal", "interval", "ratio"] | None = None
    #: A label as old votes have it → what it is called now.
    renamed_labels: dict[str, str] = {}
    #: Labels that the config no longer has, and whose votes are to be left out.
    dropped_labels: list[str] = []
    #: Annotations that were last changed at or before this are no votes on the control.
    asked_since: Since | None = None
    #: Whether it is a multiple choice, where no label config says.
    multiple: bool = False
    #: "ground_truth", or the data field that holds a check item's right answer.
    checks: str | None = None
    #: Whether Dawid-Skene holds check items at their right answers.
    anchor: bool = False
    threshold: PositiveInt | None = None
    positive: str | None = None
    #: The data fields that models read, in place of the text that the control labels.
    text_fields: list[str] = []
    #: What a chat model is told. Empty, it is a project's instructions.
    guidelines: str = ""


class Settings(ControlSettings):
    """One project's settings, or the defaults for all."""

    #: The controls to work on; all if empty.
    control: list[str] = []
    controls: dict[str, ControlSettings] = {}

    groups: dict[str, list[str]] = {}
    weights: dict[str, PositiveFloat] = {}
    exclude: list[str] = []
    #: The accounts whose answers are rulings, and no votes.
    adjudicators: list[str] = []
    #: By adjudicator who has voted: the annotations that they made up to then stay votes.
    rulings_since: dict[str, Since] = {}
    #: Whether an annotation that someone else has updated counts as its author's.
    count_edits: bool | None = None
    #: Each as `ModelSource.parse` takes it.
    model_annotators: list[str] = Field([], max_length=MAX_MODEL_ANNOTATORS)
    #: How much worse than a person a model annotator may be, and still stand in for them.
    epsilon: float = Field(0.1, ge=0, le=1)
    chat: dict[str, ChatSettings] = {}
    ties: str = "random"
    repeats: Literal["last", "all"] | None = None
    schemes: list[str] = []
    min_votes: PositiveInt = 2
    #: The most votes on an item, if items get votes only until those settle them.
    adaptive: int | None = Field(None, ge=2, le=100)
    #: A field that names each vote's round, or the dates on which the guidelines changed.
    rounds: str | None = None
    #: The data field that reports split their results by.
    by: str | None = None
    #: Whether the pages and the report blur each text until it is asked for.
    blur_text: bool = False

    predictor: str = DEFAULT_PREDICTOR
    train_scheme: str = "balanced"
    #: A hub id, a folder, "chat:NAME" or "none". Unset, it is the regard model for its own labels.
    pretrained: str | None = None
    label_map: dict[str, str] = {}
    hypothesis: str = Field("This text is {}.", pattern=r"\{\}")
    mask_terms: list[str] = []
    encoder: str = DEFAULT_ENCODER
    finetune_from: str = DEFAULT_BASE_MODEL
    #: The most batches that one fine-tuning learns from.
    finetune_steps: PositiveInt = 600
    min_training_votes: PositiveInt = 100
    prelabel_where: dict[str, str | bool | list[str]] = {}
    min_confidence: float = Field(0.0, ge=0, le=1)
    blind_fraction: float = Field(0.0, ge=0, le=1)

    #: Unset, they are written unless there are groups.
    write_balanced: bool | None = None
    overruled_tab: bool = False
    columns: bool = False
    #: The backend's address as a browser reaches it, if that is not the one Label Studio uses.
    public_url: str | None = Field(None, pattern=_ADDRESS)
    #: Label Studio's address as a browser reaches it, if that is not the one we use.
    label_studio_public_url: str | None = Field(None, pattern=_ADDRESS)
    quiet_seconds: float = Field(10.0, ge=0, le=3600)
    #: Figures that only drifted are written once no vote has come for this long.
    drift_seconds: float = Field(60.0, ge=0, le=86_400)
    poll_seconds: float = Field(60.0, ge=1, le=86_400)

    @model_validator(mode="before")
    @classmethod
    def _one_vote_can_finish(cls, values: object) -> object:
        """Under the adaptive rule, unless the user asks for more."""
        if isinstance(values, dict) and values.get("adaptive"):
            return {"min_votes": 1} | values
        return values

    @field_validator("model_annotators")
    @classmethod
    def _each_has_its_own_name(cls, written: list[str]) -> list[str]:
        sources = dict.fromkeys(map(ModelSource.parse, written))
        if len({source.name for source in sources}) < len(sources):
            raise ValueError("two of them have the same name")
        return list(map(str, sources))

    @property
    def ties_favour_someone(self) -> bool:
        return self.ties.startswith(("group:", "annotator:"))

    @property
    def writes_balanced(self) -> bool:
        """Beside the votes, balanced labels show every account who is in a small group."""
        return not self.groups if self.write_balanced is None else self.write_balanced

    @property
    def model_sources(self) -> list[ModelSource]:
        return list(map(ModelSource.parse, self.model_annotators))

    def models_of(self, kind: ModelKind) -> list[str]:
        """The names of the model annotators of a kind."""
        return [source.name for source in self.model_sources if source.kind is kind]

    @property
    def pretrained_chat(self) -> str | None:
        """The name of the chat model that is the pretrained model, if one is."""
        kind, _, name = (self.pretrained or "").partition(":")
        return name if kind == ModelKind.CHAT else None

    def with_guidelines(self, of_the_project: str) -> Self:
        if self.guidelines or not self.chat:
            return self
        return self.model_copy(update={"guidelines": of_the_project})

    def for_control(self, name: str) -> Self:
        """With the keys under `controls.NAME` in place of the general ones."""
        if name not in self.controls:
            return self
        return self.model_copy(update=self.controls[name].model_dump(exclude_unset=True))

    def overridden(self, **values: object) -> Self:
        """With the values that are not None in place of the file's, also of any control's."""
        given = {key: value for key, value in values.items() if value is not None}
        controls = {
            name: control.model_dump(exclude_unset=True, exclude=set(given))
            for name, control in self.controls.items()
        }
        own = self.model_dump(exclude_unset=True)
        try:
            return self.model_validate(own | {"controls": controls} | given)
        except ValidationError as error:
            raise _refusal(error, "the options") from None


class _File(Settings):
    format: Literal[1] = 1
    projects: dict[int, Settings] = {}


def settings_file(environment: Environment) -> Path | None:
    if environment.lewidi_config is not None:
        return environment.lewidi_config
    return SETTINGS_FILE if SETTINGS_FILE.exists() else None


def load_settings(environment: Environment, project: int | None = None) -> Settings:
    """The top-level keys of the settings file, under those of the project's own table."""
    path = settings_file(environment)
    if path is None:
        return _parsed("", None)
    try:
        return _parsed(path.read_text(encoding="utf-8-sig"), project)
    except ValidationError as error:
        raise _refusal(error, str(path)) from None
    except (OSError, ValueError, RecursionError) as error:
        # The parser's message can quote a group's name.
        message = f"Cannot read {path} as UTF-8 TOML"
        hidden = f"{message}. Run `lewidi sync` to see why."
        raise InputError(f"{message}: {first_line(error)}.", anonymous=hidden) from None


@lru_cache(maxsize=256)
def _parsed(toml: str, project: int | None) -> Settings:
    file = _File.model_validate(tomllib.loads(toml))
    values = file.model_dump(exclude_unset=True, exclude={"format", "projects"})
    if project in file.projects:
        values |= file.projects[project].model_dump(exclude_unset=True)
    return Settings.model_validate(values)


def _refusal(error: ValidationError, where: str) -> InputError:
    problem = error.errors()[0]
    path = [str(step) for step in problem["loc"]]
    what = problem["msg"].removeprefix("Value error, ")
    is_unknown_key = problem["type"] == "extra_forbidden"
    if is_unknown_key:
        what = "there is no such setting"
        for similar in get_close_matches(path[-1], Settings.model_fields, n=1, cutoff=0.8):
            what += f", but there is `{similar}`"
    anonymous = None
    # An unknown key can be a group's name on the wrong line.
    if is_unknown_key or not {"groups", "weights", "rulings_since"}.isdisjoint(path):
        anonymous = f"A key in {where} is wrong. Run `lewidi sync` to see which."
    return InputError(f"Correct `{'.'.join(path)}` in {where}: {what}.", anonymous=anonymous)
