"""Make a batch's cases from its sources and topics. This runs as a GPU step."""

from collections.abc import Sequence
from typing import Any

from branchwork_resources.digest import digest
from branchwork_resources.models.client import Models
from branchwork_resources.progress import track
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.batch import Batch, Factory
from psychohistory_assets.cases.case import Case, Outcome, Seed
from psychohistory_assets.cases.factory.alternatives import with_alternatives
from psychohistory_assets.cases.factory.from_memory import remembered_chains
from psychohistory_assets.cases.factory.from_timelines import timeline_chains
from psychohistory_assets.cases.reading import require_no_hindsight
from psychohistory_assets.cases.timelines import Passage, read_passages, read_timeline
from psychohistory_assets.forecasting.replies import Replies
from psychohistory_assets.scoring.matching.matcher import Matcher


def make_cases(tables: Tables, models: Models, batch: dict[str, Any], model: str | None) -> dict[str, Any]:
    """Make cases from a batch's timelines and topics. Returns the `cases` as JSON, and what was `dropped`."""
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
    """Make cases from timelines and topics. Also returns the ID of each seed that gave no case, with the reason."""
    chains: list[tuple[Seed, list[Outcome]]] = []
    for passages in track(sources, "Sources", len(sources)):
        chains += timeline_chains(matcher.models, replies, passages, factory.seeds, factory.depth)
    for topic in factory.topics:
        chains += remembered_chains(replies, topic, factory.seeds, factory.depth)
    cases, dropped = [], []
    for seed, chain in chains:
        case_id = f"{seed.date}-{digest(seed.event, length=6)}"
        case = Case(case_id=case_id, seed=seed, outcomes=tuple(chain), written_by=replies.model.name)
        try:
            if not chain:
                raise ValueError(f"nothing was found to follow {seed.event!r}")
            require_no_hindsight(case)
            cases.append(case)
        except ValueError as error:
            dropped.append((case_id, str(error)))
    return with_alternatives(matcher, replies, cases), dropped
