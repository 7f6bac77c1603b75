"""Make a batch's cases from its sources and topics. This runs as a GPU step."""

from collections.abc import Iterator, Sequence
from typing import Any

from branchwork_resources.digest import digest
from branchwork_resources.models.client import Models
from branchwork_resources.progress import track
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.batch import Batch, Factory
from psychohistory_assets.cases.case import Case, Outcome, Seed
from psychohistory_assets.cases.factory import brainstormer, chronicler
from psychohistory_assets.cases.factory.alternatives import with_alternatives
from psychohistory_assets.cases.factory.sources import Passage, read_passages, read_timeline
from psychohistory_assets.cases.reading import check_hindsight
from psychohistory_assets.forecasting.replies import Replies
from psychohistory_assets.scoring.matching.matcher import Matcher


def make_cases(tables: Tables, models: Models, batch: dict[str, Any], model: str | None) -> dict[str, Any]:
    spec = Batch.model_validate(batch)
    sources = [read_passages(path) for path in spec.sources]
    with models.open(model) as writer, Matcher(models, spec.judge) as matcher:
        cases, dropped = produce(matcher, Replies(tables, writer, seed=spec.seed), sources, spec.factory)
    left_out = [(path, problem) for path in spec.sources for problem in read_timeline(path).problems]
    dropped += [(f"{path.name}:{problem.line}", problem.reason) for path, problem in left_out if not problem.usable]
    return {"cases": [case.model_dump(mode="json") for case in cases], "dropped": dropped}


def produce(
    matcher: Matcher, replies: Replies, sources: Sequence[Sequence[Passage]], factory: Factory
) -> tuple[list[Case], list[tuple[str, str]]]:
    """Return the cases, and the ID of each seed that gave none, with the reason."""
    cases, dropped = [], []
    for seed, chain in _chains(matcher.models, replies, sources, factory):
        case_id = f"{seed.date}-{digest(seed.event, length=6)}"
        case = Case(case_id=case_id, seed=seed, outcomes=tuple(chain), written_by=replies.model.name)
        try:
            if not chain:
                raise ValueError(f"nothing was found to follow {seed.event!r}")
            check_hindsight(case)
            cases.append(case)
        except ValueError as error:
            dropped.append((case_id, str(error)))
    return with_alternatives(matcher, replies, cases), dropped


def _chains(
    models: Models, replies: Replies, sources: Sequence[Sequence[Passage]], factory: Factory
) -> Iterator[tuple[Seed, list[Outcome]]]:
    for passages in track(sources, "Sources", len(sources)):
        leads = brainstormer.from_source(models, replies, passages, factory.seeds, factory.depth)
        chains = chronicler.from_passages(models, replies, leads, factory.depth)
        yield from zip((lead.seed for lead in leads), chains, strict=True)
    for topic in factory.topics:
        seeds = brainstormer.from_memory(replies, topic, factory.seeds)
        yield from zip(seeds, chronicler.from_memory(replies, seeds, factory.depth), strict=True)
