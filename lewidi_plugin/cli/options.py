"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lewidi_plugin.models.predictors import NO_TRAINING, TRAINED_PREDICTORS

MAX_ID = 2**63 - 1
MAX_PORT = 65_535
MAX_OVERLAP = 1_000

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Agree to every question.")]
ProjectId = Annotated[int, Argument(min=1, max=MAX_ID, metavar="ID", help="The project's number.")]
PredictorName = Annotated[
    str | None,
    Option(
        "--predictor", metavar="NAME", help=f"{', '.join(TRAINED_PREDICTORS)} or {NO_TRAINING}."
    ),
]
PretrainedName = Annotated[
    str | None,
    Option(
        "--pretrained",
        metavar="MODEL",
        help="A classifier on the hub or in a folder, a lewidi model, chat:NAME or none.",
    ),
]
EncoderName = Annotated[
    str | None,
    Option("--encoder", metavar="MODEL", help="A sentence encoder, a fastText file, or tfidf."),
]
By = Annotated[
    str | None, Option("--by", metavar="FIELD", help="Split the results by this data field.")
]
Ties = Annotated[
    str | None,
    Option(
        "--ties",
        metavar="RULE",
        help="Who wins a tie: random, none, pretrained, group:NAME or annotator:NAME.",
    ),
]
Checks = Annotated[
    str | None,
    Option(
        "--checks",
        metavar="FIELD",
        help="The data field with known right answers, or ground_truth.",
    ),
]
Keep = Annotated[
    list[str] | None,
    Option("--keep", metavar="FIELD", help="Write this data field too. Repeatable."),
]
Budget = Annotated[
    int | None, Option("--budget", min=1, metavar="N", help="Plan one more vote on N items.")
]
MissingGroup = Annotated[
    str | None,
    Option("--missing-group", metavar="NAME", help="Only items that lack this group's vote."),
]
PlanAdaptively = Annotated[
    int | None,
    Option(
        "--adaptive",
        min=2,
        max=100,
        metavar="N",
        help="Plan a vote on each unsettled item that has fewer than N.",
    ),
]
PlanSeed = Annotated[int, Option("--seed", metavar="N", help="Another seed draws other items.")]
WasAdaptive = Annotated[
    int | None,
    Option("--adaptive", metavar="N", help="The votes were collected with `plan --adaptive N`."),
]
PlanFiles = Annotated[
    list[Path] | None,
    Option("--plan", metavar="FILE", help="The votes were collected by this plan. Repeatable."),
]
RoundsBy = Annotated[
    str | None,
    Option(
        "--rounds",
        metavar="FIELD|DATE,DATE",
        help="Compare rounds: by a field, or by the days on which the guidelines changed.",
    ),
]
WithGroups = Annotated[
    bool, Option("--with-groups", help="Keep the groups, although that can identify people.")
]
WithoutGroups = Annotated[
    bool,
    Option("--without-groups", help="Leave out the groups, and the balanced and final labels."),
]
WithNames = Annotated[
    bool, Option("--with-names", help="Write the names of people and groups, not pseudonyms.")
]
Force = Annotated[
    bool, Option("--force", help="Replace a file even if it is a plan, or is not lewidi's output.")
]
Epsilon = Annotated[
    float | None,
    Option(
        "--epsilon", metavar="E", help="How much worse than a person a model may be. Default: 0.1."
    ),
]
FinetuneFrom = Annotated[
    str | None,
    Option("--finetune-from", metavar="MODEL", help="The encoder that `finetuned` starts from."),
]
FinetuneSteps = Annotated[
    int | None,
    Option("--finetune-steps", metavar="N", help="The most batches that `finetuned` learns from."),
]
