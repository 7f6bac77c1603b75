"""What `branchwork status` reports: first as lines of JSON, each with its `kind`, and then in words."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg
import polars as pl

from branchwork.output import aligned
from branchwork.pipelines import PSYCHOHISTORY, SWEEPWEAVE, Pipeline, state_of
from branchwork_resources.batches.inbox import inbox_folder, refused_entries
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.orchestration.runs import daemon_is_running
from branchwork_resources.phrases import counted
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.tables import CASES
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.campaigns import campaign
from sweepweave_assets.campaigns.campaign import Campaign
from sweepweave_assets.campaigns.estimate import outlook
from sweepweave_assets.campaigns.yields import Yield, yields

LATEST_BATCHES = 20
_AT_REST = ("done", "not run")
Line = dict[str, Any]


def status_entries(tables: Tables, models: Models, instance: dg.DagsterInstance, target: int | None) -> Iterator[Line]:
    """Yield what `status` reports: an entry for each batch, the total, each campaign and each problem."""
    worlds = list(_batches(tables, instance, SWEEPWEAVE))
    batches = [entry["batch_id"] for entry in worlds]
    made = yields(tables, batches)
    for entry in worlds:
        batch = made[entry["batch_id"]]
        rate = round(batch.decoded_tokens / batch.seconds, 1) if batch.decoded_tokens and batch.seconds else None
        counts = {"worlds": batch.worlds, "accepted": batch.accepted, "tokens": batch.tokens}
        yield entry | counts | {"decoded_tokens": batch.decoded_tokens, "decoded_tokens_per_second": rate}
    cases = dict(tables[CASES].scan().group_by("batch_id").agg(pl.len()).collect().rows())
    for entry in _batches(tables, instance, PSYCHOHISTORY):
        yield entry | {"cases": cases.get(entry["batch_id"], 0)}
    yield {"kind": "total", "daemon": daemon_is_running(instance)} | _totals(
        tables, models, instance, _more_of_the_same(tables, target, batches) if target else None, made
    )
    for record in (campaign.load(tables, name) for name in campaign.names(tables)):
        own = yields(tables, list(campaign.numbered_batches(record.name, batches).values()))
        about = {"kind": "campaign", "campaign": record.name, "state": record.state, "reason": record.reason}
        yield about | _totals(tables, models, instance, record.campaign, own)
    for pipeline in (SWEEPWEAVE, PSYCHOHISTORY):
        for name, cause in pipeline.misnamed(instance).items():
            yield {"kind": "invalid_partition", "pipeline": pipeline.name, "partition": name, "cause": cause}
        for problem in refused_entries(inbox_folder(tables, pipeline.name)):
            yield {"kind": "inbox_problem", "file": str(problem.entry), "cause": problem.cause}


def _more_of_the_same(tables: Tables, target: int, batches: Sequence[str]) -> Campaign:
    """Return a campaign with this target whose worlds are like those of the latest batch that a model wrote."""
    latest = next((batch for batch in map(WorldBatches(tables).load, reversed(batches)) if not batch.worlds), Batch())
    like = latest.model_dump(include={"encounters", "mode", "model", "checkpoint"})
    return Campaign(target=target, batch=Batch(**like))


def _batches(tables: Tables, instance: dg.DagsterInstance, pipeline: Pipeline) -> Iterator[Line]:
    """Yield the state of each of a pipeline's batches. Those that only another home has run come first."""
    progress = pipeline.progress(instance)
    elsewhere: dict[str, dict[str, str]] = {name: {} for name in pipeline.store(tables).ids() if name not in progress}
    for batch_id, stages in (elsewhere | progress).items():
        state = state_of(stages)
        stage = next((name for name in stages if stages[name] == state != "done"), None)
        entry = {"kind": "batch", "pipeline": pipeline.name, "batch_id": batch_id, "state": state, "stage": stage}
        error = pipeline.failure(instance, batch_id, stage) if stage and state == "failed" else None
        yield entry | {"stages": stages, "error": error}


def _totals(
    tables: Tables, models: Models, instance: dg.DagsterInstance, aim: Campaign | None, made: dict[str, Yield]
) -> Line:
    """Sum these batches' worlds and tokens, and estimate what is left to reach the campaign's target."""
    accepted, tokens = sum(batch.distinct for batch in made.values()), sum(batch.tokens for batch in made.values())
    worlds = sum(batch.worlds for batch in made.values())
    entry: Line = {"batches": len(made), "worlds": worlds, "accepted": accepted, "tokens": tokens}
    entry |= {"target": aim and aim.target, "to_go": None, "no_estimate": None}
    if aim and accepted < aim.target:
        try:
            entry["to_go"] = outlook(tables, models, instance, aim, list(made), accepted, tokens)
        except BranchworkError as error:
            entry["no_estimate"] = str(error)
    return entry


def in_words(entries: Sequence[Line], every: bool) -> str:
    """Format the entries of `status` for a person. Unless `every` is set, older finished batches are left out."""

    def of(kind: str, **wanted: str) -> list[Line]:
        """Return the status entries of one kind whose fields have the wanted values."""
        return [entry for entry in entries if entry["kind"] == kind and wanted.items() <= entry.items()]

    worlds = {"Worlds": "worlds", "Accepted": "accepted", "Tokens": "tokens", "Tokens/s": "decoded_tokens_per_second"}
    [total] = of("total")
    paragraphs = [
        _table("Storyworlds", of("batch", pipeline=SWEEPWEAVE.name), worlds, every),
        _table("Forecasts", of("batch", pipeline=PSYCHOHISTORY.name), {"Cases": "cases"}, every),
        _totals_in_words("In all", total) if total["batches"] or total["target"] else [],
        [] if of("batch") else ["There are no batches yet; try `branchwork run demo`."],
        *(_totals_in_words(f"Campaign {entry['campaign']}, {entry['state']}", entry) for entry in of("campaign")),
        [f"A partition in Dagster cannot run: {entry['cause']}" for entry in of("invalid_partition")],
        [f"Refused by the inbox: {entry['cause']}" for entry in of("inbox_problem")],
        [] if total["daemon"] else ["No daemon is running, so the inboxes and campaigns wait for `branchwork ui`."],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _table(title: str, batches: list[Line], columns: dict[str, str], every: bool) -> list[str]:
    """Lay out batches as a table, then their errors. Older ones that are done or not run need `every` to be shown."""
    if not batches:
        return []
    first = 0 if every else len(batches) - LATEST_BATCHES
    shown = [batch for place, batch in enumerate(batches) if place >= first or batch["state"] not in _AT_REST]
    rows = [[title, "Stages", "State", *columns]]
    for batch in shown:
        stages = f"{list(batch['stages'].values()).count('done')}/{len(batch['stages'])}"
        state = f"{batch['state']}: {batch['stage']}" if batch["stage"] else batch["state"]
        figures = [f"{batch[key]:,.0f}" if batch[key] is not None else "-" for key in columns.values()]
        rows.append([batch["batch_id"], stages, state, *figures])
    lines = aligned(rows, text_columns=3)
    if len(shown) < len(batches):
        lines.append(f"--all lists {len(batches) - len(shown):,} earlier batches too.")
    return lines + [f"{batch['batch_id']}: {batch['error']}" for batch in shown if batch["error"]]


def _totals_in_words(title: str, entry: Line) -> list[str]:
    """Say how many worlds have been accepted, for how many tokens, and what remains to reach the target."""
    target = f" of {entry['target']:,}" if entry["target"] else ""
    lines = [
        f"{title}: {entry['accepted']:,}{target} worlds accepted, from {entry['worlds']:,} "
        f"in {counted(entry['batches'], 'batch', 'batches')} and {entry['tokens']:,} tokens."
    ]
    lines += [f"  {said}" for said in (entry.get("reason"), entry["no_estimate"]) if said]
    return lines + (outlook_lines(entry["to_go"]) if entry["to_go"] else [])


def outlook_lines(ahead: Line) -> list[str]:
    """Format an estimate of worlds, tokens, time and cost as lines of text."""
    basis = ahead["measured"]
    unpriced = "set BRANCHWORK_PRICE_GPU_HOUR for a price" if ahead["tokens"] else "and the server counted no tokens"
    cost = unpriced if ahead["cost"] is None else f"costing {ahead['cost']:,.2f}"
    batches = counted(ahead["batches"], "batch", "batches")
    lines = [
        f"To write  {ahead['worlds']:,} worlds in {batches}, {ahead['at_once']} at once",
        f"Tokens    {ahead['tokens']:,}{'' if ahead['within_budget'] else ', which is more than the budget allows'}",
        f"Time      {_duration(ahead['hours'])} ({_duration(ahead['hours_low'])} to {_duration(ahead['hours_high'])})"
        + (f", and the time of its trainings ({ahead['trainings']:,})" if ahead["trainings"] else ""),
        f"Cost      {ahead['gpu_hours']:,.1f} GPU hours, {cost}",
        f"Basis     {basis['accepted']:,} of {basis['worlds']:,} worlds accepted from {basis['model']} "
        f"({basis['backend']}), {3600 * basis['worlds'] / basis['seconds']:,.0f} worlds an hour in each run",
    ]
    return [f"  {line}" for line in lines]


def _duration(hours: float) -> str:
    """Format a number of hours as minutes, hours or days."""
    if hours < 1.5:
        return f"{hours * 60:.0f} min"
    return f"{hours:.1f} hours" if hours < 72 else f"{hours / 24:,.0f} days"
