"""Score every forecaster on every test outcome. This runs as a GPU step."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.progress import track
from branchwork_resources.storage.tables import Row, Tables
from psychohistory_assets.batch import Batch
from psychohistory_assets.cases.case import Case
from psychohistory_assets.cases.stored import learnable, required_rows, splits_version, stored_splits
from psychohistory_assets.forecasting.trees import DEEPEST
from psychohistory_assets.scoring import baselines
from psychohistory_assets.scoring.matching.matcher import Matcher
from psychohistory_assets.scoring.outcomes import score_spread, score_tree
from psychohistory_assets.scoring.scored import Scored
from psychohistory_assets.tables import FORECASTS, SCORES
from psychohistory_assets.tree import Node, read_tree

Named = tuple[str, str, Scored]
"""A form, a forecaster and a score."""


def score_forecasts(tables: Tables, models: Models, batch_id: str, batch: dict[str, Any]) -> dict[str, Any]:
    """Score a batch's stored forecasts and the trivial forecasters on every test outcome, and store the scores."""
    spec, placed = Batch.model_validate(batch), stored_splits(tables, batch_id)
    forecasts = required_rows(tables, FORECASTS, batch_id)
    if forecasts[0]["splits"] != splits_version(placed):
        raise BranchworkError(f"The cases have changed since the forecasts of {batch_id}; run the batch again.")
    cutoff, training = spec.cutoff(forecasts[0]["model"]), learnable(placed, "train")
    rates = {
        kind: baselines.longest_rate(outcome for case in training if case.kind == kind for outcome in case.outcomes)
        for kind in ("chain", "question")
    }

    def rows(matcher: Matcher) -> Iterator[Row]:
        """Yield a row for each score of each forecast, along with the scores of the trivial forecasters."""
        for forecast in track(forecasts, "Scores", len(forecasts)):
            item = placed[forecast["position"]]
            named = list(_model_scores(matcher, item.case, forecast))
            if forecast["forecaster"] == "baseline":
                named += _trivial_scores(matcher, item.case, rates[item.case.kind])
            about = {"position": forecast["position"], "case_id": item.case.case_id, "story": item.story}
            for form, forecaster, score in named:
                figures = asdict(score) | {"probability": score.probability, "loss": score.loss, "brier": score.brier}
                figures |= {"actual": item.case.outcomes[score.depth - 1].event, "matched": list(score.matched)}
                after = item.case.date > cutoff if cutoff else None
                yield about | figures | {"form": form, "forecaster": forecaster, "after_cutoff": after}

    with Matcher(models, spec.judge) as matcher:
        count = tables[SCORES].replace(batch_id, rows(matcher))
    return {"scores": count, "model": forecasts[0]["model"], "cutoff": cutoff and cutoff.isoformat()}


def _model_scores(matcher: Matcher, case: Case, forecast: Row) -> Iterator[Named]:
    """Yield the scores of a model's tree of events, and of its probabilities for the listed candidates."""
    if forecast["tree"]:
        for score in score_tree(matcher, _within_reach(case), read_tree(json.loads(forecast["tree"]))):
            yield "open", forecast["forecaster"], score
    for index, spread in enumerate(json.loads(forecast["spreads"])):
        if spread:
            yield _closed_form(case), forecast["forecaster"], score_spread(case, index, spread)


def _trivial_scores(matcher: Matcher, case: Case, longest_rate: float) -> Iterator[Named]:
    """Yield a case's scores for the baselines that need no model, such as even odds and the crowd."""
    if case.kind == "chain":
        yield from (
            ("open", "empty tree", score) for score in score_tree(matcher, _within_reach(case), Node(case.seed.event))
        )
    for index, outcome in enumerate(case.outcomes):
        if outcome.alternatives:
            spreads = {
                "uniform": baselines.uniform(outcome),
                "longest candidate": baselines.longest(outcome, longest_rate),
                "crowd": baselines.crowd(outcome),
            }
            yield from ((_closed_form(case), name, score_spread(case, index, s)) for name, s in spreads.items() if s)


def _closed_form(case: Case) -> str:
    """Return the heading under which a case's multiple-choice scores are reported: `questions` or `closed`."""
    return "questions" if case.kind == "question" else "closed"


def _within_reach(case: Case) -> Case:
    """Drop the outcomes that lie deeper than a tree can grow."""
    return case.model_copy(update={"outcomes": case.outcomes[:DEEPEST]})
