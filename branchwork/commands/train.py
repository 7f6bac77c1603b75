"""`branchwork train`."""

from typing import Any

import click

from branchwork.output import aligned, json_option, print_json, print_text
from branchwork_resources.errors import BranchworkError
from branchwork_resources.phrases import ranged


@click.command()
@click.argument("batch")
@click.option("--preset", help="auto, laptop, 24gb, h100 or 4xh100. It is saved in the batch's definition.")
@click.option(
    "--stop-after",
    type=click.Choice(["sft", "grpo"], case_sensitive=False),
    default="grpo",
    help="The last stage to train.",
)
@json_option
def command(batch: str, preset: str | None, stop_after: str, as_json: bool) -> None:
    """Train SFT and GRPO checkpoints on a batch's corpus, and compare them with the base model.

    BATCH is the ID or the file of a batch that has been run. An interrupted run resumes from its last saved step. The
    exit status is 1 if a check finds that a stage learnt nothing, or that the judge contradicts the reward.
    """
    from branchwork.launch import launch
    from branchwork.pipelines import SWEEPWEAVE
    from branchwork_resources.orchestration.instance import open_instance
    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.batch import WorldBatches
    from sweepweave_assets.training.comparison import best_stage

    tables = Tables()

    with open_instance() as instance:
        batch_id = SWEEPWEAVE.register(tables, instance, batch)
    if preset:
        training = WorldBatches(tables).load(batch_id).training.model_dump(mode="json", exclude_unset=True)
        WorldBatches(tables).register(batch_id, training=training | {"preset": preset})
    made = launch(SWEEPWEAVE.defs, "train_sft" if stop_after == "sft" else "train", batch_id)
    evaluation = made["checkpoint_evaluation"]
    result = {
        "batch": batch_id,
        "sft": _figures(made["sft_checkpoint"]),
        "grpo": _figures(made["grpo_checkpoint"]) if "grpo_checkpoint" in made else None,
        "best": best_stage(evaluation["comparison"]),
        "evaluation": evaluation["comparison"],
        "beats_teacher": evaluation["beats_teacher"],
        "failed_checks": [cause for metadata in made.values() for cause in metadata.get("failed_checks", ())],
        "report": made["training_report"]["path"],
    }
    if as_json:
        print_json(result)
    else:
        _describe(result)
    if failed := result["failed_checks"]:
        raise BranchworkError(failed[0])
    if not as_json:
        best, figures = result["best"], result["evaluation"]
        behind = ", though no better than the base model" * (figures[best]["quality"] <= figures["base"]["quality"])
        print_text(f"By the scorer, {best.upper()} did best{behind}.")
        print_text(f"To write with it, put `checkpoint: {batch_id}/{best}` in a batch file.")


def _figures(metadata: dict[str, Any]) -> dict[str, Any]:
    """Return a training stage's metadata without its charts."""
    return {name: value for name, value in metadata.items() if not name.endswith("_curve")}


def _describe(result: dict[str, Any]) -> None:
    """Print the results of training, and the tables that compare the checkpoints with the base model."""
    from sweepweave_assets.training.comparison import NO_SECOND_JUDGE, QUICK_SCORER_USED

    sft, grpo = result["sft"], result["grpo"]
    print_text(f"SFT of {sft['base_model']}, {sft['steps']:,} steps")
    print_text(f"  drawing on {sft['examples']:,} examples; {sft['too_long']:,} more were too long")
    print_text(f"  held-out loss {_change(sft, 'heldout_loss')}\n  {sft['path']}")
    if grpo:
        print_text(f"GRPO, {grpo['steps']:,} iterations")
        print_text(f"  held-out reward {_change(grpo, 'reward')}\n  {grpo['path']}")
    print_text("Whole worlds on held-out configs, with rewriting off and 95% intervals")
    writers = [["Writer", "Accepted", "Quality", "Mean score", "Tokens per accepted", "Commonest opening"]]
    pairs = [["Pairs", "Change in quality", "Wins by quality", "Wins by the judge"]]
    for writer, row in result["evaluation"].items():
        scores = _ranged(row, "quality"), ranged(row["score"], row["interval"], ".3f")
        tokens = f"{row['tokens_per_accepted']:,}" if row["tokens_per_accepted"] else ""
        opening = f"{row['commonest_opening']} ({row['opening_share']:.0%})" if "opening_share" in row else ""
        writers.append([writer, f"{row['accepted']} of {row['worlds']}", *scores, tokens, opening])
        for rival, paired in row.get("against", {}).items():
            wins = (_ranged(paired, name, ".0%") for name in ("quality_wins", "judge_wins"))
            pairs.append([f"{writer} against {rival}", _ranged(paired, "quality_change", "+.3f"), *wins])
    judged = any(row[-1] for row in pairs[1:])
    for rows in (writers, pairs if judged else [row[:-1] for row in pairs]):
        print_text("\n".join(f"  {line}" for line in aligned(rows, text_columns=len(rows[0]))))
    if result["evaluation"]["sft"]["scorer"] == "quick":
        print_text(QUICK_SCORER_USED)
    if not judged:
        print_text(NO_SECOND_JUDGE)
    elif result["beats_teacher"] is not None:
        print_text(f"It {'beats' if result['beats_teacher'] else 'does not beat'} the writer of this batch.")
    print_text(f"Report: {result['report']}")


def _ranged(row: dict[str, Any], name: str, style: str = ".3f") -> str:
    """Format a row's figure with its confidence interval, or return an empty string if the row lacks it."""
    return ranged(row[name], row[f"{name}_interval"], style) if name in row else ""


def _change(stage: dict[str, Any], measure: str) -> str:
    """Say what a measure was before and after a training stage."""
    before, after = stage[f"{measure}_before"], stage[f"{measure}_after"]
    return "unknown, since no step is held out" if before is None else f"{before:.3f} to {after:.3f}"
