"""The settings of `lewidi.toml`, with their defaults and their flags."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError, first_line, listing
from lewidi_plugin.options import Declared, Form, Option, flags_in

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_BASE_MODEL = "distilbert/distilroberta-base"
DEFAULT_PREDICTOR = "pooled"
MAX_MODEL_ANNOTATORS = 50
NO_ENCODER = "tfidf"
GROUND_TRUTH = "ground_truth"
#: In the working folder, unless LEWIDI_CONFIG names another.
SETTINGS_FILE = Path("lewidi.toml")
GROUP_OPTION = Option("A group of annotators.", "--group NAME=ANN1,ANN2", Form.GROUPS)

_ADDRESS = r"^https?://[^\s\[\]@]+$"


#: In place of a moment: before every annotation.
START: Final = "start"
_Moment = Annotated[
    datetime, AfterValidator(lambda at: at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC))
]
Since = _Moment | Literal["start"]
_OneOrMore = Annotated[
    list[str],
    BeforeValidator(
        lambda given: given if isinstance(given, list) else [given] * (given not in (None, ""))
    ),
    AfterValidator(lambda names: list(dict.fromkeys(filter(None, names)))),
]
_Scale = Annotated[
    Literal["nominal", "ordinal", "interval", "ratio"],
    BeforeValidator(lambda one: str(one).lower()),
]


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


class Reading(BaseModel):
    """How files are read and merged."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    label_config: Annotated[
        Path | None, Option("An export's labelling interface.", "--label-config FILE.xml")
    ] = None
    key: Annotated[
        str | None, Option("Match items across sources on this field.", "--key FIELD")
    ] = None
    annotator_per_file: Annotated[
        bool, Option("Each file or project is one person.", "--annotator-per-file", Form.SWITCH)
    ] = False
    columns: Annotated[
        dict[str, str | list[str]],
        Option(
            "Which column is the item, annotator, label or text. Several can make up the item.",
            "--column ROLE=NAME",
            Form.ROLES,
        ),
    ] = {}
    unnamed_votes: Annotated[
        bool, Option("The table does not say who gave a vote.", "--unnamed-votes", Form.SWITCH)
    ] = False
    records: Annotated[
        str | None, Option("Where a JSON object has its records, as in data.dev.", "--records PATH")
    ] = None
    annotators: Annotated[
        list[str], Option("A wide table's annotator columns.", "--annotators A,B,C", Form.COMMAS)
    ] = []
    sheet: Annotated[str | None, Option("A workbook's sheet.", "--sheet NAME")] = None
    items: Annotated[
        list[str],
        Option("The item columns, where each row is an annotator.", "--items Q1,Q2", Form.COMMAS),
    ] = []
    ticks: Annotated[
        list[str], Option("The labels' columns, which hold ticks.", "--ticks A,B,C", Form.COMMAS)
    ] = []
    counts: Annotated[
        list[str],
        Option("The labels' columns, which count their votes.", "--counts A,B,C", Form.COMMAS),
    ] = []
    where: Annotated[
        list[str], Option("Only these rows; != leaves out.", "--where COLUMN=VALUE", Form.EACH)
    ] = []
    encoding: Annotated[
        str | None, Option("Of text files, such as cp1252, if not UTF-8.", "--encoding NAME")
    ] = None


class ControlSettings(BaseModel):
    """What can differ between the controls of one project."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    labels: Annotated[
        list[str] | None,
        Option(
            "The labels, in their order. Other answers are left out.", "--labels A,B,C", Form.COMMAS
        ),
    ] = Field(None, min_length=1)
    scale: Annotated[
        _Scale | None, Option("nominal, ordinal, interval or ratio.", "--scale SCALE")
    ] = None
    renamed_labels: Annotated[
        dict[str, str],
        Option("A label as old votes have it → what it is called now.", None, Form.PAIRS),
    ] = {}
    dropped_labels: Annotated[
        list[str],
        Option(
            "Labels that the config no longer has, and whose votes are left out.", None, Form.EACH
        ),
    ] = []
    asked_since: Annotated[
        Since | None,
        Option('Annotations up to this time are older than the control. With "start", none is.'),
    ] = None
    multiple: Annotated[
        bool, Option('It is a multiple choice, and "a;b" is two ticks.', "--multiple", Form.SWITCH)
    ] = False
    checks: Annotated[
        str | None,
        Option("The data field with known right answers, or ground_truth.", "--checks FIELD"),
    ] = None
    anchor: Annotated[
        bool,
        Option("Tell Dawid-Skene the right answers of the check items.", "--anchor", Form.SWITCH),
    ] = False
    threshold: Annotated[
        PositiveInt | None,
        Option("Add the scheme in which this many votes make an item positive.", "--threshold N"),
    ] = None
    positive: Annotated[
        str | None, Option("The label that the threshold counts.", "--positive LABEL")
    ] = None
    text_fields: Annotated[
        list[str], Option("A data field that models read.", "--text FIELD", Form.EACH)
    ] = []
    #: In the ranges' own unit, or in seconds for dates.
    instant_length: PositiveFloat | None = None
    systems: Annotated[
        list[str],
        Option(
            "For a leaderboard: the fields that name each side's system, or a ranked entry's key.",
            "--systems LEFT,RIGHT",
            Form.COMMAS,
        ),
    ] = Field([], max_length=2)
    pairs: Annotated[
        list[str],
        Option(
            "The fields with the texts of preference pairs.",
            "--pairs PROMPT,LEFT,RIGHT",
            Form.COMMAS,
        ),
    ] = Field([], max_length=3)
    #: What a chat model is told. Empty, it is a project's instructions.
    guidelines: str = ""


class Settings(ControlSettings):
    """One project's settings, or the defaults for all."""

    control: Annotated[
        list[str],
        Option("Only this question of the labelling interface.", "--control NAME", Form.EACH),
    ] = []
    controls: dict[str, ControlSettings] = {}
    reading: Reading = Reading()

    groups: Annotated[dict[str, list[str]], GROUP_OPTION] = {}
    people: Annotated[
        Path | None, Option("A table of the annotators and their attributes.", "--people FILE")
    ] = None
    group_by: Annotated[
        str | None,
        Option("Make the groups from this column of the table of people.", "--group-by COLUMN"),
    ] = None
    weights: Annotated[
        dict[str, PositiveFloat],
        Option("How much a person counts within their group.", "--weight ANN=2", Form.PAIRS),
    ] = {}
    exclude: Annotated[list[str], Option("Leave a person out.", "--exclude ANN", Form.EACH)] = []
    adjudicators: Annotated[
        list[str],
        Option(
            "An account whose answers settle items, and are no votes.",
            "--adjudicator NAME",
            Form.EACH,
        ),
    ] = []
    rulings: Annotated[
        Path | None, Option("The CSV file that keeps the rulings on files.", "--rulings FILE")
    ] = None
    #: By adjudicator who has voted: the annotations that they made up to then stay votes.
    rulings_since: dict[str, Since] = {}
    count_edits: Annotated[
        bool | None,
        Option(
            "Whether an annotation that someone else has updated counts as its author's.",
            None,
            Form.SWITCH,
        ),
    ] = None
    model_annotators: Annotated[
        list[str],
        Option(
            "A model to test: annotator:NAME, column:FIELD, predictions:VERSION or chat:NAME.",
            "--model-annotator SPEC",
            Form.EACH,
        ),
    ] = Field([], max_length=MAX_MODEL_ANNOTATORS)
    pass_mark: Annotated[
        float, Option("The share of check items to get right. Default: 0.8.", "--pass-mark P")
    ] = Field(0.8, ge=0.5, le=0.95)
    probabilities: Annotated[
        Path | None,
        Option(
            "A table of your own model's probabilities, to find slips among single votes.",
            "--probabilities FILE",
        ),
    ] = None
    epsilon: Annotated[
        float, Option("How much worse than a person a model may be. Default: 0.1.", "--epsilon E")
    ] = Field(0.1, ge=0, le=1)
    chat: dict[str, ChatSettings] = {}
    ties: Annotated[
        str,
        Option(
            "Who wins a tie: random, none, pretrained, group:NAME or annotator:NAME.", "--ties RULE"
        ),
    ] = "random"
    repeats: Annotated[
        Literal["last", "all"] | None,
        Option("Which of a person's answers to an item count.", "--repeats last|all"),
    ] = None
    schemes: Annotated[
        list[str],
        Option("Schemes to compute besides the usual ones, such as mace.", None, Form.EACH),
    ] = []
    min_votes: Annotated[PositiveInt, Option("The votes that an item needs to be finished.")] = 2
    adaptive: Annotated[
        int | None,
        Option("Items got votes until those settled them, up to this many.", "--adaptive N"),
    ] = Field(None, ge=2, le=100)
    rounds: Annotated[
        str | None,
        Option(
            "Compare rounds: by a field, or by the days on which the guidelines changed.",
            "--rounds FIELD|DATE,DATE",
        ),
    ] = None
    by: Annotated[
        _OneOrMore,
        Option("Split the results by this data field. Several cross.", "--by FIELD", Form.EACH),
    ] = []
    scored_label: Annotated[
        _OneOrMore,
        Option("The label whose rate is scored. Several count as one.", "--label LABEL", Form.EACH),
    ] = []
    scorer: Annotated[
        str | None,
        Option(
            "A lewidi model, a hub classifier, a benchmark's folder, chat:NAME, column:FIELD or "
            "none. Default: one that learns from the votes.",
            "--scorer SPEC",
        ),
    ] = None
    unmasked: Annotated[
        bool, Option("Let the scorer see the demographics' terms.", "--unmasked", Form.SWITCH)
    ] = False
    cluster: Annotated[
        str | None,
        Option(
            "Items that share this field's value resemble each other. Gaps, scores and "
            "leaderboards take template or prompt by default. `none` turns it off.",
            "--cluster FIELD",
        ),
    ] = None
    blur_text: Annotated[
        bool, Option("Blur each text until it is asked for.", "--blur", Form.SWITCH)
    ] = False

    predictor: Annotated[
        str, Option("pooled, single, ensemble, finetuned or pretrained.", "--predictor NAME")
    ] = DEFAULT_PREDICTOR
    train_scheme: Annotated[
        str,
        Option(
            "The labels that the predictor `single` learns. Default: balanced.", "--scheme NAME"
        ),
    ] = "balanced"
    pretrained: Annotated[
        str | None,
        Option(
            "A classifier on the hub or in a folder, a lewidi model, chat:NAME or none.",
            "--pretrained MODEL",
        ),
    ] = None
    label_map: dict[str, str] = {}
    hypothesis: str = Field("This text is {}.", pattern=r"\{\}")
    mask_terms: list[str] = []
    encoder: Annotated[
        str, Option("A sentence encoder, a fastText file, or tfidf.", "--encoder MODEL")
    ] = DEFAULT_ENCODER
    finetune_from: Annotated[
        str, Option("The encoder that `finetuned` starts from.", "--finetune-from MODEL")
    ] = DEFAULT_BASE_MODEL
    finetune_steps: Annotated[
        PositiveInt, Option("The most batches that `finetuned` learns from.", "--finetune-steps N")
    ] = 600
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
        has_groups = bool(self.groups or self.group_by)
        return not has_groups if self.write_balanced is None else self.write_balanced

    @property
    def model_sources(self) -> list[ModelSource]:
        return list(map(ModelSource.parse, self.model_annotators))

    def models_of(self, kind: ModelKind) -> list[str]:
        """The names of the model annotators of a kind."""
        return [source.name for source in self.model_sources if source.kind is kind]

    @property
    def scorer_column(self) -> str | None:
        kind, _, name = (self.scorer or "").partition(":")
        return name if kind.lower() == ModelKind.COLUMN else None

    @property
    def pretrained_chat(self) -> str | None:
        """The name of the chat model that is the pretrained model, if one is."""
        kind, _, name = (self.pretrained or "").partition(":")
        return name if kind == ModelKind.CHAT else None

    def chat_named(self, name: str) -> ChatSettings:
        if name not in self.chat:
            raise InputError(
                f"Add a table [chat.{name}] with `url` and `model` to lewidi.toml. "
                f"The chat models there are: {listing(self.chat)}."
            )
        return self.chat[name]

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

    def with_options(self, options: Mapping[str, object]) -> Self:
        """As `overridden`. An option of `Reading` comes before a setting of the same name."""
        given = {key: value for key, value in options.items() if value is not None}
        if reading := {key: given.pop(key) for key in Reading.model_fields if key in given}:
            if isinstance(roles := reading.get("columns"), Mapping):
                reading["columns"] = {**self.reading.columns, **roles}
            given["reading"] = self.reading.model_dump(exclude_unset=True) | reading
        # Groups that are named here take the place of those that the file makes, and the reverse.
        if given.keys() >= {"groups", "group_by"}:
            raise InputError("Give --group-by or --group, not both.")
        if not given.keys().isdisjoint({"groups", "group_by"}):
            self = self.model_copy(update={"groups": {}, "group_by": None})
        return self.overridden(**given)


def declared(*names: str) -> list[Declared]:
    """The options of these names."""
    fields = Settings.model_fields | Reading.model_fields
    return [
        Declared(name, option, fields[name].default)
        for name in names
        for option in fields[name].metadata
        if isinstance(option, Option)
    ]


def keywords_of(arguments: Sequence[str]) -> dict[str, Any]:
    """What Python calls these flags and their values. None stands for a value that is missing."""
    by_flag = {
        one.option.flag: one for one in declared(*Settings.model_fields, *Reading.model_fields)
    }
    given: dict[str, list[str]] = {}
    for flag, *values in flags_in(arguments)[1:]:
        given.setdefault(flag, []).extend(values)
    keywords: dict[str, Any] = {}
    for flag, values in given.items():
        own = by_flag.get(flag)
        if own and values:
            keywords[own.name] = own.option.parsed(
                values if own.option.is_repeatable else values[0]
            )
        else:
            is_switch = (
                own.option.form is Form.SWITCH if own else flag.startswith(("--with", "--force"))
            )
            name = own.name if own else flag[2:].replace("-", "_")
            keywords[name] = next(iter(values), is_switch or None)
    return keywords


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
        return Settings()
    try:
        return _parsed(path.read_text(encoding="utf-8-sig"), project, path.absolute().parent)
    except ValidationError as error:
        raise _refusal(error, str(path)) from None
    except InputError:
        raise
    except (OSError, ValueError, RecursionError) as error:
        # The parser's message can quote a group's name.
        message = f"Cannot read {path} as UTF-8 TOML"
        hidden = f"{message}. Run `lewidi sync` to see why."
        raise InputError(f"{message}: {first_line(error)}.", anonymous=hidden) from None


@lru_cache(maxsize=256)
def _parsed(toml: str, project: int | None, folder: Path) -> Settings:
    file = _File.model_validate(tomllib.loads(toml))
    values = file.model_dump(exclude_unset=True, exclude={"format", "projects"})
    if project in file.projects:
        values |= file.projects[project].model_dump(exclude_unset=True)
    if values.get("groups") and values.get("group_by"):
        raise InputError("Set `groups` or `group_by` in lewidi.toml, not both.")
    # A file is found from the settings' own folder, wherever the command runs.
    for table, key in (
        (values, "people"),
        (values, "rulings"),
        (values, "probabilities"),
        (values.get("reading", {}), "label_config"),
    ):
        if table.get(key):
            table[key] = folder / table[key].expanduser()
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
