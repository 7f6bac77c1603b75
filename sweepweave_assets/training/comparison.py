"""Summarises an evaluation: each writer's figures, and how it does against the others, with 95% intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from branchwork_resources.intervals import student_margin, wilson
from branchwork_resources.models.judge_choice import sounds_small
from branchwork_resources.phrases import ranged
from branchwork_resources.storage.tables import Tables
from branchwork_resources.training import Finding
from sweepweave_assets.scoring.scorer import NO_JUDGE
from sweepweave_assets.scoring.verdict import MAXIMUM
from sweepweave_assets.training.tables import EVALUATIONS

BEFORE = {"base": None, "sft": "base", "grpo": "sft", "teacher": None}
STAGES, RIVALS = ("sft", "grpo"), ("base", "teacher")
"""The judge compares the better stage with each rival."""

NO_SECOND_JUDGE = (
    "No second judge has checked these figures, which come from the scorer that gave the reward. Read the worlds, or "
    "set `training.judge` to another model of 8B or more."
)
QUICK_SCORER_USED = (
    "The reward and these scores come from the quick scorer, a small learned model that sees less than the judge does. "
    "To use the judge, set `training.scorer: batch`."
)
Figures = dict[str, Any]


def compare(tables: Tables, batch_id: str, threshold: float) -> dict[str, Figures]:
    """Summarise a batch's evaluation, with figures for the base model, each checkpoint and the teacher.

    The result is empty before any evaluation. `change` is the change in score from the stage before, paired by config.
    One failed world moves a mean more than all the prose does, so `change_when_accepted` counts only the configs for
    which both writers were accepted. A checkpoint's `against` compares it with each rival.
    """
    rows = tables[EVALUATIONS].scan(batch_id).drop("world").collect().sort("config_id")
    worlds = {writer: own for writer in BEFORE if (own := rows.filter(writer=writer)).height}
    comparison = {writer: _figures(own, threshold) for writer, own in worlds.items()}
    for writer, own in worlds.items():
        if not (before := BEFORE[writer]):
            continue
        scores, earlier = own["score"].to_numpy(), worlds[before]["score"].to_numpy()
        changes, both = scores - earlier, np.minimum(scores, earlier) >= threshold
        comparison[writer] |= _estimate("change", changes) | _estimate("change_when_accepted", changes[both])
        if not own["quality"].has_nulls():
            rivals = [rival for rival in RIVALS if rival in worlds]
            comparison[writer]["against"] = {name: _pairs(own, worlds[name], writer) for name in rivals}
            comparison[writer] |= _gap_closed(own, worlds)
    return comparison


def best_stage(comparison: Mapping[str, Figures]) -> str:
    """Return `sft` or `grpo`, whichever wrote worlds of higher quality, or at equal quality of higher score."""
    stages = [stage for stage in STAGES if stage in comparison]
    return max(stages, key=lambda stage: (comparison[stage].get("quality", 0), comparison[stage]["score"]))


def _figures(worlds: pl.DataFrame, threshold: float) -> Figures:
    """Summarise one writer's worlds. An evaluation by release 0.1.1 has no quality and no token counts."""
    scores = worlds["score"].to_numpy()
    mean, interval = mean_and_interval(scores)
    accepted = int((scores >= threshold).sum())
    means = worlds["components"].struct.unnest().mean().row(0, named=True)
    figures: Figures = {
        "worlds": len(scores),
        "accepted": accepted,
        "score": mean,
        "interval": np.clip(interval, 0, MAXIMUM).tolist(),
        "components": {name: round(value, 3) for name, value in means.items()},
        "scorer": "quick" if f"-{NO_JUDGE}-" in (worlds["rubric"][0] or "") else "batch",
    }
    if worlds["quality"].has_nulls():
        return figures
    quality, interval = mean_and_interval(worlds["quality"].to_numpy())
    tokens = sum(worlds[name].sum() for name in ("prompt_tokens", "decoded_tokens"))
    return figures | {
        **worlds.select("model", "checkpoint").row(0, named=True),
        "quality": quality,
        "quality_interval": np.clip(interval, 0, 1).tolist(),
        "tokens_per_accepted": round(tokens / accepted) if accepted and tokens else None,
    }


def _beside(worlds: pl.DataFrame, rival: pl.DataFrame) -> pl.DataFrame:
    """Keep the worlds whose configs the rival also wrote, since the teacher may have written only some."""
    return worlds.filter(pl.col("config_id").is_in(rival["config_id"].to_list()))


def _pairs(own: pl.DataFrame, rival: pl.DataFrame, writer: str) -> Figures:
    """Compare a checkpoint's worlds with a rival's, config by config, by the scorer and by the second judge."""
    own = _beside(own, rival)
    quality, score = ((own[name] - rival[name]).to_numpy() for name in ("quality", "score"))
    figures = _estimate("quality_change", quality) | _estimate("score_change", score)
    figures |= _wins("quality_wins", (np.sign(quality) + 1) / 2)
    judged = rival.drop_nulls("beaten")
    # Earlier releases used a small judge by default, and it mostly followed the order of the two worlds.
    if judged.height and (judged["beaten_by"][0] or "grpo") == writer and not sounds_small(judged["judge"][0]):
        figures |= _wins("judge_wins", judged["beaten"].to_numpy()) | {"judge_pairs": judged.height}
        figures |= {"judge": judged["judge"][0], "swayed_share": round(float(judged["swayed"].to_numpy().mean()), 3)}
    return figures


def _gap_closed(own: pl.DataFrame, worlds: Mapping[str, pl.DataFrame]) -> Figures:
    """Return the share of the teacher's lead in quality over the base model that this writer has made up."""
    if "teacher" not in worlds:
        return {}
    alike = (_beside(rows, worlds["teacher"]) for rows in (worlds["base"], worlds["teacher"], own))
    base, teacher, mine = (rows["quality"].to_numpy().mean() for rows in alike)
    return {"gap_closed": round(float((mine - base) / (teacher - base)), 3)} if teacher > base else {}


def _estimate(name: str, values: np.ndarray) -> Figures:
    """Return the mean of some values and its interval under this name, or nothing if there are too few."""
    return dict(zip((name, f"{name}_interval"), mean_and_interval(values), strict=True)) if len(values) > 1 else {}


def _wins(name: str, wins: np.ndarray) -> Figures:
    """Return the share of pairs won and its Wilson interval under this name."""
    ends = wilson(float(wins.sum()), len(wins))
    return {name: round(float(wins.mean()), 3), f"{name}_interval": [round(end, 3) for end in ends]}


def mean_and_interval(values: np.ndarray) -> tuple[float, list[float]]:
    """Return the mean of some values, and its 95% interval by Student's t."""
    mean, margin = float(values.mean()), student_margin(values)
    return round(mean, 3), [round(mean - margin, 3), round(mean + margin, 3)]


def _judged(comparison: Mapping[str, Figures], rival: str) -> Figures:
    """Return the figures of the stage that the judge compared with this rival, if there is one."""
    found = (comparison.get(stage, {}).get("against", {}).get(rival, {}) for stage in STAGES)
    return next((pairs for pairs in found if "judge_wins" in pairs), {})


def judge_agrees(comparison: Mapping[str, Figures]) -> Finding | None:
    """Check that the second judge does not contradict a rise in quality. Return None if no second judge ran.

    The check fails when quality rose over the base model's and the judge prefers the base model. At least one of the
    two must be beyond chance, or a small evaluation would fail at the toss of a coin.
    """
    if not (pairs := _judged(comparison, "base")):
        return None
    sure = pairs["quality_change_interval"][0] > 0 or pairs["judge_wins_interval"][1] < 0.5
    passed = not (pairs["quality_change"] > 0 and pairs["judge_wins"] < 0.5 and sure)
    change = ranged(pairs["quality_change"], pairs["quality_change_interval"], "+.3f")
    wins = ranged(pairs["judge_wins"], pairs["judge_wins_interval"], ".0%")
    said = (
        f"By the scorer, quality moved by {change} from the base model's. The second judge prefers the checkpoint in "
        f"{wins} of {pairs['judge_pairs']:,} pairs"
    )
    advice = "; it may have learnt to please the scorer, so read its worlds in the report before you use it."
    return Finding("judge_agrees", passed, f"{said}{'.' if passed else advice}")


def beats_teacher(comparison: Mapping[str, Figures]) -> bool:
    """Return whether the better stage beats the teacher.

    Its quality must be higher beyond chance, its score not lower beyond chance, and the judge must prefer it.
    """
    pairs = _judged(comparison, "teacher")
    return bool(pairs) and (
        pairs["quality_change_interval"][0] > 0 and pairs["score_change_interval"][1] >= 0 and pairs["judge_wins"] > 0.5
    )
