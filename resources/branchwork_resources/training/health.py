"""Checks for a training run that finished without learning anything."""

from dataclasses import dataclass

from branchwork_resources.training.checkpoint import Checkpoint, Stage

FINDINGS: dict[Stage, tuple[str, ...]] = {
    "sft": ("weights_changed",),
    "grpo": ("weights_changed", "rewards_varied", "completions_finished"),
}


@dataclass(frozen=True)
class Finding:
    """The result of one check on a training run, with a sentence that explains it."""

    name: str
    passed: bool
    description: str


def check_training(checkpoint: Checkpoint) -> list[Finding]:
    """Check a checkpoint's metrics for signs that it learnt nothing, and return the result of each check."""
    change, varied, cut_off = (checkpoint.metrics.get(m) or 0 for m in ("weight_change", "varied_groups", "cut_off"))
    verdicts = {
        "weights_changed": (
            change > 0,
            f"The trained weights moved by {change:.3g} (L2 norm).",
            "The weights did not change; raise the learning rate, or check that rewards vary.",
        ),
        "rewards_varied": (
            varied > 0,
            f"Rewards varied within {varied:.0%} of the groups.",
            "No group's rewards varied, so there was nothing to learn from; train SFT longer or enlarge the groups.",
        ),
        "completions_finished": (
            cut_off <= 0.5,
            f"{cut_off:.0%} of the completions were cut off.",
            f"{cut_off:.0%} of the completions were cut off; raise max_tokens or ask for shorter replies.",
        ),
    }
    return [
        Finding(name, passed, good if passed else bad)
        for name, (passed, good, bad) in verdicts.items()
        if name in FINDINGS[checkpoint.stage]
    ]
