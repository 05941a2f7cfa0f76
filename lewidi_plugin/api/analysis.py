"""`Analysis`, a control's results as Python programs get them, and `analyse`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from lewidi_plugin.api.keywords import AnyPath, names_of, settings_of, speaks_python, warn
from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR, Groups
from lewidi_plugin.data.names import as_name, cell_name
from lewidi_plugin.data.votes import Votes, require_votes
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.analysis import Analysis as Figures
from lewidi_plugin.kinds.analysis import ItemResult
from lewidi_plugin.kinds.choices.analysis import analyse_choices
from lewidi_plugin.options import with_keywords
from lewidi_plugin.settings import declared
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.scheme import SchemeOptions
from lewidi_plugin.stats.aggregation.ties import PRETRAINED_TIES

# `analyse` needs none of these.
if TYPE_CHECKING:
    from lewidi_plugin.api.model import Model
    from lewidi_plugin.api.plan import Plan
    from lewidi_plugin.api.score import Score
    from lewidi_plugin.outputs.files.results import Results
    from lewidi_plugin.study.control import ControlStudy
    from lewidi_plugin.study.study import Study

_OF_MODELS = declared("encoder", "pretrained", "finetune_from", "finetune_steps")
_OF_TRAINING = [*declared("predictor", "train_scheme"), *_OF_MODELS]


class Analysis:
    """One control's results, whatever its kind of answer: `study["label"]`, or from `analyse`.

    `to_frame` gives them as tables. Arrays have one row for each of `votes.items`.

    Attributes
    ----------
    votes : Votes
    agreement : dict of str to Estimate
        Each coefficient, such as "krippendorff_alpha", with its `value` and the `low` and `high`
        end of its 95% interval.
    schemes : dict of str to Labels
        For a choice, each scheme's arrays `soft`, `hard` and `tied`.
    labels, by_label, confusions, annotator_pairs, annotators, groups, group_pairs, warnings
        As under those keys in the JSON of `lewidi aggregate`.

    Examples
    --------
    >>> import pandas as pd
    >>> from lewidi_plugin import load
    >>> frame = pd.DataFrame(
    ...     {"item": [1, 1, 2, 2], "annotator": ["ana", "ben"] * 2, "label": ["a", "a", "a", "b"]}
    ... )
    >>> analysis = load(frame)["label"]
    >>> analysis.agreement["pairwise"].value
    0.5
    >>> analysis.schemes["votes"].soft.tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """

    def __init__(self, figures: Figures, results: Callable[[], "Results"]) -> None:
        self._figures = figures
        self._make_results = results

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._figures, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *vars(self._figures)})

    def __repr__(self) -> str:
        from lewidi_plugin.api.summaries import as_text

        return as_text("Analysis", [self._control])

    def _repr_html_(self) -> str:
        from lewidi_plugin.api.summaries import as_html

        return as_html([self._control])

    def item(self, index: int) -> ItemResult:
        """One item's results by name.

        Parameters
        ----------
        index : int
            The item's place in `votes.items`.

        Returns
        -------
        dict
            Its entry of `items` in the JSON. Labels with no probability are left out.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> load(example_votes())["label"].item(0)["votes"]
        3
        """
        return self._figures.item(index)

    def to_dict(self, *, items: bool = True) -> dict[str, Any]:
        """The analysis as plain data.

        Parameters
        ----------
        items : bool, default=True
            Whether to include each item's results.

        Returns
        -------
        dict
            The control's entry in the JSON of `lewidi aggregate`.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> load(example_votes())["label"].to_dict()["counts"]
        {'items': 120, 'annotators': 3, 'votes': 360}
        """
        from lewidi_plugin.outputs.json_documents import control_figures

        document = control_figures(self._control)
        return document | ({"items": list(self._figures.items())} if items else {})

    @speaks_python
    def to_frame(
        self,
        table: str = "items",
        *,
        scheme: str | None = None,
        by: str | Sequence[str] | None = None,
        keep: Sequence[str] = (),
        probabilities: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """A part of the results as a data frame. Ids and labels have the types of your own frame.

        Parameters
        ----------
        table : str, default="items"
            "items" has a row for each item, with its `label`, `votes` and `tied`. "soft" is items
            × labels, and "votes" has a row for each vote. Others are "agreement", "annotators",
            "groups", "suspects", "breakdown", "gaps", "leaderboard" and "pairs". An unknown name
            is answered with all that there are.
        scheme : str, optional
            How votes become labels, such as "votes" or "dawid_skene". By default it is
            "balanced", or "final" where there are rulings.
        by : str or list of str, optional
            The data fields that "breakdown" and "gaps" split the results by. Several cross.
        keep : list of str, default=()
            Data fields to add to "items" or "labels".
        probabilities : pandas.DataFrame, optional
            For "suspects": your own model's, from a fit without the item. It is indexed by the
            items' ids, and has a column for each label.

        Returns
        -------
        pandas.DataFrame
            A figure with an interval has further columns that end in `low` and `high`.

        Raises
        ------
        InputError
            If this control cannot have the table. The message says why.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> regard = load(example_votes(), groups={"community": ["cai"]})["label"]
        >>> regard.to_frame().columns[:3].tolist()
        ['label', 'votes', 'tied']
        >>> regard.to_frame("soft", scheme="votes").shape
        (120, 2)
        >>> regard.to_frame("breakdown", by="dialect")["items"].to_dict()
        {'coast': 60, 'hills': 60}
        """
        from lewidi_plugin.api.frames import Frames

        control = self._control
        if probabilities is not None:
            if table != "suspects" or not isinstance(probabilities, pd.DataFrame):
                raise InputError('Give "suspects" its probabilities as a frame of items × labels.')
            resources = replace(control.resources, probabilities=probabilities)
            control = replace(control, resources=resources, given=self._figures)
        return Frames(control, scheme, names_of(by or ()), names_of(keep)).table(table)

    @speaks_python
    def plan(
        self,
        budget: int | None = None,
        *,
        missing_group: str | None = None,
        adaptive: int | None = None,
        sample: bool = False,
        new: bool = False,
        seed: int = 0,
    ) -> "Plan":
        """Choose the items on which another vote is worth most.

        Parameters
        ----------
        budget : int, optional
            Plan one more vote on so many items.
        missing_group : str, optional
            With `budget`: only items that lack this group's vote.
        adaptive : int, optional
            In place of a budget: a vote on each unsettled item that has fewer than so many.
        sample : bool, default=False
            With `budget`: draw so many texts at random for `score`, spread over the cells of `by`.
        new : bool, default=False
            With `budget`: choose among the items without votes, by a model's doubt and for variety.
        seed : int, default=0
            Another seed draws other items.

        Returns
        -------
        Plan

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> len(load(example_votes())["label"].plan(budget=10))
        10
        """
        from lewidi_plugin.api.plan import Plan
        from lewidi_plugin.findings.plans import about_plans
        from lewidi_plugin.project.reopen import plan_on
        from lewidi_plugin.study.planning import PlanRequest

        control = self._control
        request = PlanRequest(budget, missing_group, adaptive, seed, sample, new)
        if adaptive:
            control = replace(control, settings=control.settings.overridden(adaptive=adaptive))
        made = plan_on(control, request, self._results.study.snapshot)
        warn(about_plans(control))
        return Plan(made, control.counted, self._results.source.input_files)

    @speaks_python
    def score(
        self,
        label: Any = None,
        *,
        by: str | Sequence[str] | None = None,
        scorer: AnyPath | None = None,
        cluster: str | None = None,
    ) -> "Score":
        """How often people would give a label to all the texts, from their votes on a sample.

        Parameters
        ----------
        label : any, optional
            A label, or several that count as one. By default it is `scored_label`.
        by : str or list of str, optional
            The fields whose values make the cells. By default, `generator` and `demographic`.
        scorer : str or path, optional
            A lewidi model, a hub classifier, "chat:NAME", "column:FIELD" or "none". By default, one
            learns from the votes.
        cluster : str, optional
            The field whose items resemble each other. By default, `template` or `prompt`.

        Returns
        -------
        Score

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> regard = load(example_votes(), groups={"community": ["cai"]})["label"]
        >>> len(regard.score("harsh", by="dialect", scorer="none").to_frame("gaps"))
        1
        """
        from lewidi_plugin.api.score import Score
        from lewidi_plugin.study.scoring.scoring import Scoring

        settings = self._control.settings.overridden(
            scored_label=None if label is None else names_of(label),
            by=by and names_of(by),
            scorer=scorer and str(scorer),
            cluster=cluster,
        )
        found = Scoring(replace(self._control, settings=settings)).score
        return Score(found, self._results.source)

    @speaks_python
    def rule(self, item: Any, label: Any, *, note: str = "", author: str | None = None) -> None:
        """Decide an item's label, as `lewidi rule` does. `load` the source again to see it.

        Parameters
        ----------
        item : any
            Its id.
        label : any
            A label, or a list of ticks. For other kinds of answer, it is an annotator's name,
            "merged" or "none". None withdraws the ruling.
        note : str, default=""
        author : str, optional
            By default your login.

        Examples
        --------
        >>> from pathlib import Path
        >>> from lewidi_plugin import example_votes, load
        >>> Path("rulings.csv").touch()
        >>> load(example_votes(), rulings="rulings.csv")["label"].rule(5, "harsh")
        >>> load(example_votes(), rulings="rulings.csv")["label"].to_frame().loc[5, "decided_by"]
        'ruling'
        """
        from lewidi_plugin.study import ruling

        results = self._results
        if results.anonymous or (book := results.source.book(results.study)) is None:
            raise InputError(ruling.NO_BOOK)
        named = None if label is None else names_of(label)
        ruling.rule(self._control, book, cell_name(item), named, author, note)

    @speaks_python
    @with_keywords(_OF_TRAINING)
    def train(self, *, with_names: bool = False, **options: Any) -> "Model":
        """Learn the labels, and how each annotator gives them, from the items' texts.

        Parameters
        ----------
        with_names : bool, default=False
            Whether the model's file names people and groups, in place of pseudonyms.
        **options

        Returns
        -------
        Model

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> model = load(example_votes())["label"].train(encoder="tfidf")
        >>> model.predict(["The cook was rude."]).tolist()
        ['harsh']
        """
        from lewidi_plugin.api.model import Model
        from lewidi_plugin.study.shared_models import SharedModel

        study, source = (
            self._to_learn(settings_of(options, _OF_TRAINING, "train")),
            self._results.source,
        )
        shared, _ = SharedModel.train(study, source.session.store.vectors, with_names)
        return Model(shared, self._figures.votes.own_values, source.input_files)

    @speaks_python
    @with_keywords(_OF_MODELS)
    def evaluate(
        self, *, models: Sequence[str] = (), full: bool = False, **options: Any
    ) -> pd.DataFrame:
        """Score the predictors by cross-validation, as `lewidi evaluate` does.

        Parameters
        ----------
        models : list of str, default=()
            Only these, such as "pooled".
        full : bool, default=False
            Take all items, and add logistic regressions and forests.
        **options

        Returns
        -------
        pandas.DataFrame
            A row for each model and for whose labels it is scored against.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> scores = load(example_votes())["label"].evaluate(models=["pooled"], encoder="tfidf")
        >>> scores.index.names
        FrozenList(['model', 'against', 'name'])
        """
        from lewidi_plugin.api.frames import scores_frame
        from lewidi_plugin.kinds.choices.results import as_choices
        from lewidi_plugin.models.evaluation.cross_validation import cross_validate, sample_items

        cache = self._results.source.session.store.vectors
        whole = self._to_learn(settings_of(options, _OF_MODELS, "evaluate")).control_to_learn(cache)
        sample = replace(whole, counted=sample_items(whole.counted, full))
        chosen = names_of(models)
        return scores_frame(
            cross_validate(
                as_choices(sample.analysis), sample.settings, cache, full=full, chosen=chosen
            )
        )

    @cached_property
    def _results(self) -> "Results":
        return self._make_results()

    @cached_property
    def _control(self) -> "ControlStudy":
        return self._results.study[self._figures.votes.name].analysed_as(self._figures)

    def _to_learn(self, options: Mapping[str, object]) -> "Study":
        from lewidi_plugin.models.predictors import check_predictor

        study = self._results.study
        settings = study.settings.overridden(control=[self._control.name], **options)
        check_predictor(settings.predictor)
        return replace(study, settings=settings)


@speaks_python
def analyse(
    votes: Votes,
    *,
    groups: Groups | None = None,
    weights: Mapping[str, float] | None = None,
    ties: str = "random",
    schemes: Iterable[str] = (),
    pretrained: Mapping[str, str] | None = None,
    threshold: int | None = None,
    positive: str | int | None = None,
    anchor: bool = False,
) -> Analysis:
    """Measure agreement and compute soft labels, for everyone and by group.

    A soft label gives each label of an item a probability. A scheme is a way to get one from the
    votes: `votes` counts each vote the same, and `balanced` each group.

    Parameters
    ----------
    votes : Votes
        From `read_votes` or `Votes.from_frame`.
    groups : dict of str to list, optional
        A group's name → its members. People in no group form the group "rest".
    weights : dict of str to float, optional
        A person → how much their vote counts within their group. The default is 1.
    ties : str, default="random"
        Who decides the hard label when two are equally likely: "random" (seeded by the item),
        "none" (there is no hard label), "pretrained", "group:NAME" or "annotator:NAME".
    schemes : iterable of str, default=()
        Schemes to compute besides the four default ones, such as "mace".
    pretrained : dict of str to str, optional
        An item → a model's label for it. Adds the two schemes that count the model as one more
        annotator. It never counts in agreement.
    threshold : int, optional
        Adds the scheme "threshold", in which this many votes make an item positive.
    positive : str or int, optional
        The label that the threshold counts, unless it has a name such as "yes" or 1.
    anchor : bool, default=False
        Whether Dawid-Skene holds check items at their right answers.

    Returns
    -------
    Analysis

    Raises
    ------
    InputError
        If an argument names a person, group, label or scheme that there is not.

    References
    ----------
    Yogarajan et al., "Annotator Disagreement-Based Analysis for Developing Bias Benchmark
    Datasets in Resource-Restricted Settings".

    Examples
    --------
    Cai is outvoted. As a group of one, Cai counts as much as the two others together.

    >>> import pandas as pd
    >>> from lewidi_plugin import Votes, analyse
    >>> rows = [(1, "ana", "fine"), (1, "ben", "fine"), (1, "cai", "harmful")]
    >>> votes = Votes.from_frame(pd.DataFrame(rows, columns=["item", "annotator", "label"]))
    >>> analysis = analyse(votes, groups={"community": ["cai"]}, ties="group:community")
    >>> analysis.item(0)["hard"]["votes"]
    'fine'
    >>> analysis.item(0)["soft"]["balanced"]
    {'fine': 0.5, 'harmful': 0.5}
    >>> analysis.item(0)["hard"]["balanced"]
    'harmful'
    """
    require_votes(votes)
    votes = votes.without_models().grouped(groups or {}, weights or {})
    if pretrained is not None:
        votes = votes.with_model(PRETRAINED_ANNOTATOR, pretrained)
    elif ties == PRETRAINED_TIES:
        raise InputError('ties="pretrained" needs the model\'s labels. Give them as `pretrained`.')
    options = SchemeOptions(
        ties=ties,
        threshold=threshold,
        positive=None if positive is None else as_name(positive),
        fix_check_items=anchor,
    )
    requested = [schemes] if isinstance(schemes, str) else schemes
    figures = analyse_choices(Aggregator(votes, options), requested)
    return Analysis(figures, partial(_results_of, figures, ties))


def _results_of(figures: Figures, ties: str) -> "Results":
    """The study that these votes would have come from."""
    from lewidi_plugin.data.vote_rows import as_answers, as_settings
    from lewidi_plugin.outputs.files.results import Results
    from lewidi_plugin.study.source import Session, Source
    from lewidi_plugin.study.study import Study

    study = Study(as_answers(figures.votes), as_settings(figures.votes, ties))
    source = Source([], [], {}, [], Session())
    source.session.close_with(source)
    return Results.of(source, study)
