"""Arguments and options that several commands take."""

from typing import Annotated

from typer import Argument, Option

MAX_ID = 2**63 - 1
MAX_PORT = 65_535
MAX_OVERLAP = 1_000
#: The settings of a score.
SCORING = ("scored_label", "by", "cluster", "scorer", "unmasked", "encoder")

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Agree to every question.")]
ProjectId = Annotated[int, Argument(min=1, max=MAX_ID, metavar="ID", help="The project's number.")]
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
MinCertainty = Annotated[
    float,
    Option(
        "--min-certainty",
        metavar="P",
        show_default=False,
        help="Leave out items whose label has less chance to stand, such as 0.8.",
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
