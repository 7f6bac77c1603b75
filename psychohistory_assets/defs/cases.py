"""A batch's cases, and their split by time."""

from collections import Counter

import dagster as dg

from branchwork_resources.compute import Compute
from branchwork_resources.digest import digest, source_digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.orchestration.previews import text_table
from branchwork_resources.storage.tables import Tables
from psychohistory_assets import cases as reading
from psychohistory_assets.batch import ForecastBatches
from psychohistory_assets.cases.case import Case
from psychohistory_assets.cases.factory.production import make_cases
from psychohistory_assets.cases.problem import Problem
from psychohistory_assets.cases.reading import read_cases, require_usable
from psychohistory_assets.cases.splits import split_by_time, stories
from psychohistory_assets.cases.stored import splits_version, store_cases, store_splits, stored_cases
from psychohistory_assets.defs.partitions import DEFINITION, KEY_PREFIX, batch_asset
from psychohistory_assets.tables import CASES, PROBLEMS, SPLITS

SHOWN_PROBLEMS = 50
CODE_VERSION = source_digest(reading)


@batch_asset(
    key_prefix=KEY_PREFIX,
    deps=[DEFINITION],
    table=CASES,
    other_tables=[PROBLEMS],
    lineage={"*": ["batch_definition.definition"]},
    group_name="cases",
    kinds={"deltalake"},
    code_version=CODE_VERSION,
    check_specs=[dg.AssetCheckSpec("none_set_aside", asset=[KEY_PREFIX, "cases"])],
)
def cases(context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute) -> dg.MaterializeResult:
    """Historical cases, read from a file or made from sources, without those that would mislead."""
    batch_id = context.partition_key
    spec = ForecastBatches(tables).load(batch_id)
    usable: list[Case] = []
    problems: list[Problem] = []
    if spec.cases:
        found = read_cases(spec.cases)
        require_usable(found, spec.cases)
        usable, problems = found.usable, found.problems
    if spec.sources or spec.factory.topics:
        batch = spec.model_dump(mode="json")
        made = compute.run(
            context, "generation", make_cases, tables=tables, models=models, batch=batch, model=spec.factory.model
        )
        usable += map(Case.model_validate, made["cases"])
        problems += [Problem(0, case_id, reason) for case_id, reason in made["dropped"]]
    if not usable:
        cause = f" ({problems[0].reason})" if problems else ""
        raise BranchworkError(f"The batch {batch_id} has no cases{cause}; give --cases FILE or --source FILE.")
    store_cases(tables, batch_id, usable, problems)
    set_aside = sum(not problem.usable for problem in problems)
    listed = [{"Line": str(p.line or ""), "Case": p.case_id, "Problem": p.reason} for p in problems[:SHOWN_PROBLEMS]]
    unverified = sum(not case.verified for case in usable)
    return dg.MaterializeResult(
        metadata={"usable": len(usable), "set_aside": set_aside, "unverified": unverified}
        | ({"problems": text_table(listed)} if listed else {}),
        data_version=dg.DataVersion(digest([case.model_dump_json() for case in usable])),
        check_results=[
            dg.AssetCheckResult(
                passed=not set_aside, severity=dg.AssetCheckSeverity.WARN, description=f"{set_aside} set aside."
            )
        ],
    )


@batch_asset(
    key_prefix=KEY_PREFIX,
    deps=[DEFINITION, cases],
    table=SPLITS,
    lineage={"case_id": ["cases.case_id"], "case": ["cases.case"], "*": ["cases.seed_date", "cases.seed_event"]},
    group_name="cases",
    kinds={"deltalake"},
    code_version=CODE_VERSION,
)
def splits(context: dg.AssetExecutionContext, tables: Tables, models: Models) -> dg.MaterializeResult:
    """Training, validation and test cases in order of time, with the versions of a story kept together."""
    batch_id = context.partition_key
    usable = stored_cases(tables, batch_id)
    story_of = stories(usable, lambda texts: models.embedder().embed(texts))
    placed = split_by_time(usable, story_of, **ForecastBatches(tables).load(batch_id).split.model_dump())
    store_splits(tables, batch_id, placed)
    return dg.MaterializeResult(
        metadata={
            **Counter(str(item.split) for item in placed),
            "stories": len(set(story_of)),
            "test_from": str(min(item.case.date for item in placed if item.split == "test")),
            "outcomes_withheld": sum(len(i.case.outcomes) - i.learnable for i in placed if i.split != "test"),
        },
        data_version=dg.DataVersion(splits_version(placed)),
    )
