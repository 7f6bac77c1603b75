"""Decides what a campaign does next, from the progress of its batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sweepweave_assets.campaigns.campaign import Campaign

UNMEASURED_TOKENS_PER_WORLD = 200_000
"""More than the largest world takes. It sizes the first batch of a campaign that has a budget."""
FEWEST_TO_TRAIN_ON = 2

State = Literal["running", "failed", "finished"]


@dataclass(frozen=True)
class BatchProgress:
    """One batch's progress. `size` is the number of worlds asked for, and `worlds` the number stored."""

    batch_id: str
    state: State
    size: int
    worlds: int = 0
    accepted: int = 0
    tokens: int = 0


@dataclass(frozen=True)
class Training:
    """The latest training, which began when the campaign had `after` batches. It is filed under `batch_id`."""

    batch_id: str
    state: State
    after: int


@dataclass(frozen=True)
class Write:
    """Launch a batch of each size. With none, the campaign waits."""

    sizes: Sequence[int] = ()


@dataclass(frozen=True)
class Retrain:
    """Train a new checkpoint on these batches."""

    batches: Sequence[str]


@dataclass(frozen=True)
class End:
    """End the campaign, because it has met its target or has to stop."""

    state: Literal["met", "stopped"]
    reason: str


def next_move(
    campaign: Campaign, batches: Sequence[BatchProgress], training: Training | None = None, earlier_batches: int = 0
) -> Write | Retrain | End:
    """Decide whether a campaign should write more batches, retrain, wait or end.

    `batches` are in the order of launch. The first `earlier_batches` do not count against its patience.
    """
    accepted = sum(batch.accepted for batch in batches)
    running = any(batch.state == "running" for batch in batches)
    if accepted >= campaign.target:
        return Write() if running else End("met", f"It accepted {accepted:,} worlds in {len(batches)} batches.")
    if ending := _out_of_patience(campaign, batches[earlier_batches:]):
        return ending
    if training and training.state == "running":
        return Write()
    if training and training.state == "failed":
        return End("stopped", f"Training failed on {training.batch_id}.")
    sizes, spent = _sizes(campaign, batches), sum(batch.tokens for batch in batches)
    if campaign.token_budget and accepted and not spent:
        return End("stopped", "The model server reports no token counts, so `token_budget` cannot be kept.")
    if not sizes and not running:
        return End("stopped", f"Another world would pass its budget ({spent:,} of {campaign.token_budget:,} tokens).")
    fruitful = [batch.batch_id for batch in batches if batch.accepted]
    if not campaign.retrain_every:
        return Write(sizes)
    left_in_round = (training.after if training else 0) + campaign.retrain_every - len(batches)
    if left_in_round > 0:
        return Write(sizes[:left_in_round])
    if running:
        return Write()
    return Retrain(fruitful) if accepted >= FEWEST_TO_TRAIN_ON else Write(sizes[:1])


def _out_of_patience(campaign: Campaign, batches: Sequence[BatchProgress]) -> End | None:
    """Return the move that stops a campaign if its last `patience` batches all failed or accepted nothing."""
    latest = [batch for batch in batches if batch.state != "running"][-campaign.patience :]
    if len(latest) < campaign.patience or any(batch.state == "finished" and batch.accepted for batch in latest):
        return None
    failed = sum(batch.state == "failed" for batch in latest)
    what = {0: "accepted no world", len(latest): "failed"}.get(failed, "failed or accepted no world")
    return End("stopped", f"Its latest batches {what} ({', '.join(batch.batch_id for batch in latest)}).")


def _sizes(campaign: Campaign, batches: Sequence[BatchProgress]) -> list[int]:
    """Return the sizes of the batches to launch now, within `at_once`, the target and the token budget."""
    running = [batch for batch in batches if batch.state == "running"]
    ended = [batch for batch in batches if batch.state != "running"]
    judged = [batch for batch in ended if batch.state == "finished" and batch.worlds]
    acceptance = sum(batch.accepted for batch in judged) / sum(batch.worlds for batch in judged) if judged else 1
    expected = sum(batch.accepted for batch in ended) + acceptance * sum(batch.size for batch in running)
    affordable = _affordable(campaign, batches)
    sizes: list[int] = []
    while len(running) + len(sizes) < campaign.at_once and expected + acceptance * sum(sizes) < campaign.target:
        size = int(min(campaign.size, affordable - sum(sizes)))
        # A short batch waits for the others to end, since what they really cost may leave room for a whole one.
        if size < 1 or (size < campaign.size and (running or sizes)):
            break
        sizes.append(size)
    return sizes


def _affordable(campaign: Campaign, batches: Sequence[BatchProgress]) -> float:
    """Estimate how many more worlds the token budget allows.

    A batch that has stored nothing yet is charged as if it had written all its worlds.
    """
    if campaign.token_budget is None:
        return float("inf")
    worlds, spent = sum(batch.worlds for batch in batches), sum(batch.tokens for batch in batches)
    if not spent:
        running = sum(batch.size for batch in batches if batch.state == "running")
        return max(1, campaign.token_budget / UNMEASURED_TOKENS_PER_WORLD) - running
    unstored = sum(batch.size for batch in batches if not batch.worlds)
    return (campaign.token_budget - spent) * worlds / spent - unstored
