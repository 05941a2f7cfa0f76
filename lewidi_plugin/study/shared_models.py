"""A model that is trained to be kept in a file, and so may be passed on."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from lewidi_plugin.data.names import natural_order
from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.spans.control import SPANS
from lewidi_plugin.models.name_keys import NameKey
from lewidi_plugin.models.prediction import Model
from lewidi_plugin.models.predictors import is_trained
from lewidi_plugin.models.pretrained import chosen_pretrained, read_model
from lewidi_plugin.models.spans.pretrained import PretrainedTagger
from lewidi_plugin.models.spans.tagger import Tagger
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.settings import Settings
from lewidi_plugin.study.anonymity import under_pseudonyms
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.study import Study


@dataclass(frozen=True)
class SharedModel:
    """It knows people by pseudonyms. The key to them stays on this computer."""

    model: Model | Tagger | PretrainedTagger
    key: NameKey = field(default_factory=NameKey)

    @classmethod
    def train(cls, study: Study, cache: VectorCache, with_names: bool) -> tuple[Self, ControlStudy]:
        """With it comes the control that it has learnt."""
        if not with_names:
            study = replace(study, settings=_without_home(study.settings))
        control, renamed = (
            study[study.answers.the_one_chosen(study.settings.control, "--control")],
            None,
        )
        # A tagger knows nobody.
        if control.kind.name != SPANS:
            if not with_names:
                study, renamed = under_pseudonyms(study)
            control = study.control_to_learn(cache)
        if not is_trained(study.settings.predictor):
            return cls(_pretrained(control)), control
        if shortfall := control.training.shortfall():
            raise InputError(f"Cannot train `{control.settings.predictor}`: {shortfall}.")
        model = control.training.fit(cache)
        if renamed is None or isinstance(model, Tagger):
            return cls(model), control
        members = set(model.header.members)
        names = natural_order(name for name, new in renamed.people.items() if new in members)
        people = {renamed.people[name]: name for name in names}
        return cls(
            model, NameKey(people, {new: name for name, new in renamed.groups.items()})
        ), control

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            model = read_model(path.read_bytes())
        except OSError as error:
            raise InputError(
                f"{path}: {error.strerror}. Name a file from `lewidi train`."
            ) from None
        return cls(model, NameKey.read(Environment.read().lewidi_data_dir, model.version))

    @property
    def trained(self) -> TrainedModel | None:
        return self.model if isinstance(self.model, TrainedModel) else None

    def to_bytes(self) -> bytes:
        """The key is saved on the way."""
        if self.key.people:
            self.key.save(Environment.read().lewidi_data_dir, self.model.version)
        return self.model.to_bytes()


def _without_home(settings: Settings) -> Settings:
    """The file names the models that it needs, and a home folder is called after its owner."""
    shortened = {}
    for key in ("encoder", "pretrained", "finetune_from"):
        path = Path(getattr(settings, key) or "")
        if path.is_relative_to(Path.home()):
            shortened[key] = f"~/{path.relative_to(Path.home()).as_posix()}"
    return settings.overridden(**shortened)


def _pretrained(control: ControlStudy) -> Model | PretrainedTagger:
    labels, settings = control.counted.label_set, control.settings
    model: Model | PretrainedTagger | None
    if control.kind.name == SPANS:
        model = PretrainedTagger.chosen(settings, control.analysis.labels)
    else:
        model = chosen_pretrained(settings, control.name, labels.columns, labels.is_multiple)
    if model is None:
        raise InputError("These are not the regard labels, so name a model with --pretrained.")
    model.load()
    return model
