"""`Plan`: the items that are to get another vote."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lewidi_plugin.api.keywords import AnyPath, speaks_python
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.outputs.files.atomic import replacing
from lewidi_plugin.outputs.files.overwriting import check_place, check_plan_file
from lewidi_plugin.outputs.terminal.plans import plan_preview
from lewidi_plugin.stats.planning import plans
from lewidi_plugin.stats.planning.progress import seconds_a_vote


class Plan:
    """What `Analysis.plan` returns. Once the votes are in, give it to `load` among its `plans`.

    Attributes
    ----------
    items : list
        Each has an `id`, a `reason`, and the `chance` that it had of being chosen.

    Examples
    --------
    >>> from lewidi_plugin import example_votes, load
    >>> plan = load(example_votes())["label"].plan(budget=10)
    >>> study = load(example_votes(), plans=[plan])
    """

    def __init__(self, planned: plans.Plan, votes: Votes, inputs: Sequence[Path]) -> None:
        self.planned = planned
        self.items = planned.items
        self._votes = votes
        self._inputs = inputs

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        return plan_preview(self.planned, seconds_a_vote(self._votes, self.planned.group))

    def to_frame(self) -> pd.DataFrame:
        """A row for each item: its `reason`, its `chance`, and the `votes` that it has so far.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> load(example_votes())["label"].plan(budget=10).to_frame().shape
        (10, 3)
        """
        ids = self._votes.own_values.of("item", [one.id for one in self.items])
        rows = [(str(one.reason), one.chance, one.votes) for one in self.items]
        return pd.DataFrame(rows, ids, ["reason", "chance", "votes"])

    @speaks_python
    def save(self, path: AnyPath, *, force: bool = False) -> None:
        """Write it as `lewidi plan -o` does.

        Parameters
        ----------
        path : path
        force : bool, default=False
            Whether to replace a file that is there.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> load(example_votes())["label"].plan(budget=10).save("plan.json")
        """
        check_place(Path(path), self._inputs)
        check_plan_file(Path(path), force)
        with replacing(Path(path)) as file:
            file.write(self.planned.model_dump_json(indent=1).encode())
