"""Trains a batch's learned scorer, and compares it with the judge on decisions that it has not seen."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from branchwork_resources.digest import digest
from branchwork_resources.models.client import Models
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.batch.reviews import ReviewState, edited_generations, not_undone, review_logs, review_state
from sweepweave_assets.scoring.excerpts import Excerpt, excerpts_of, without_copies
from sweepweave_assets.scoring.learned import LEARNED_SCORERS, features
from sweepweave_assets.scoring.scorer import open_scorer
from sweepweave_assets.scoring.stories import world_in
from sweepweave_assets.scoring.table import SCORES

FOLDS = 5
LEAST_OF_EACH = 10
"""With fewer accepts or fewer rejects than this, a comparison with the judge would be mostly chance."""
JUDGED_WORLDS = 500
"""The most worlds without a decision whose scores by the judge are learned from."""
EDIT_WEIGHT, JUDGE_WEIGHT = 3.0, 0.25
"""How much an edited passage and a judge's score count, where a passage of an accepted or rejected world counts 1."""


class Example(NamedTuple):
    """A passage to learn from, the score that it should get, and how much it counts."""

    world_id: str
    excerpt: Excerpt
    target: float
    weight: float


def learn_scorer(
    tables: Tables, models: Models, batch_id: str, run_id: str, model: str | None = None
) -> dict[str, Any]:
    """Train and store a scorer if there are enough decisions, and otherwise suggest a `least_quality`."""
    from sklearn.metrics import roc_auc_score

    log = review_logs(tables, batch_id)
    held = {world_id: review_state(rows) for world_id, rows in log.items()}
    texts, judged = _worlds(tables, batch_id, held)
    excerpts = {name: without_copies(excerpts_of(w))[0] for name, text in texts.items() if (w := world_in(text))}
    decided = sorted(name for name in held if held[name].decision and excerpts.get(name))
    accepted = np.array([held[name].decision == "accept" for name in decided], bool)
    found: dict[str, Any] = {"accepts": int(accepted.sum()), "rejects": int((~accepted).sum()), "better": False}
    if not (found["accepts"] and found["rejects"]):
        return found | {"advice": "Accept some worlds and reject some in `branchwork review`, and run this again."}
    batch = WorldBatches(tables).load(batch_id)
    with open_scorer(models, batch, model or batch.model) as scorer:
        verdicts = [scorer.submit_world(texts[name]) for name in decided]
        by_judge, judge = np.array([verdict.result().quality for verdict in verdicts]), scorer.version
    found["judge_auc"] = round(float(roc_auc_score(accepted, by_judge)), 3)
    if min(found["accepts"], found["rejects"]) < LEAST_OF_EACH:
        advice = f"A scorer needs {LEAST_OF_EACH} accepts and {LEAST_OF_EACH} rejects to learn from."
        return found | _suggestion(accepted, by_judge, advice)

    examples = [e for name in excerpts for e in _examples(name, excerpts[name], held.get(name), judged.get(name, {}))]
    embedder = models.embedder()
    inputs = features(embedder, [example.excerpt for example in examples])
    by_learned = held_out_qualities(examples, inputs, decided, accepted)
    found["held_out_auc"] = round(float(roc_auc_score(accepted, by_learned)), 3)
    found["better"] = found["held_out_auc"] > found["judge_auc"]
    weights = fit(examples, inputs).tolist()
    row = {key: found[key] for key in ("better", "held_out_auc", "judge_auc")} | {
        "digest": digest(weights, length=12),
        "embedder": embedder.name,
        "embedder_revision": embedder.revision,
        "weights": weights,
        "least_quality": best_threshold(accepted, by_learned),
        "judge": judge,
        "reviews": [review["review_id"] for rows in log.values() for review in not_undone(rows)],
        "worlds": sorted(excerpts),
        "trained_at": time.time(),
        "run_id": run_id,
    }
    tables[LEARNED_SCORERS].upsert(batch_id, [row], "digest")
    found |= {"checkpoint": row["digest"], "passages": len(examples)}
    if not found["better"]:
        return found | _suggestion(
            accepted, by_judge, "The learned scorer is no better than the judge, and is not used."
        )
    return found | {
        "advice": f"The learned scorer beats the judge. To use it, put `scorer: {batch_id}` in a batch file."
    }


def fit(examples: Sequence[Example], inputs: NDArray[np.float32]) -> NDArray[np.float64]:
    """Fit a logistic regression, and return its weights and then its bias. A target may lie between 0 and 1."""
    from sklearn.linear_model import LogisticRegression

    targets, weights = np.array([(example.target, example.weight) for example in examples]).T
    classes, shares = np.repeat([1, 0], len(examples)), np.concatenate([targets * weights, (1 - targets) * weights])
    model = LogisticRegression(max_iter=1000).fit(np.vstack([inputs, inputs]), classes, sample_weight=shares)
    return np.append(model.coef_[0], model.intercept_)


def held_out_qualities(
    examples: Sequence[Example], inputs: NDArray[np.float32], decided: Sequence[str], accepted: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Predict each reviewed world's quality by cross-validation, with a scorer that was not trained on that world."""
    from sklearn.model_selection import StratifiedKFold

    worlds, qualities = np.array([example.world_id for example in examples]), np.zeros(len(decided))
    # The text that an edit replaced would give away the decision's reason, and is no longer in the world.
    current = np.array([example.weight != EDIT_WEIGHT or example.target == 1 for example in examples])
    for _, fold in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(accepted, accepted):
        seen = np.flatnonzero(~np.isin(worlds, [decided[place] for place in fold]))
        weights = fit([examples[place] for place in seen], inputs[seen])
        scores = 1 / (1 + np.exp(-inputs @ weights[:-1] - weights[-1]))
        qualities[fold] = [scores[current & (worlds == decided[place])].mean() for place in fold]
    return qualities


def best_threshold(accepted: NDArray[np.bool_], qualities: NDArray[np.float64]) -> float:
    """Return the quality that best separates accepts from rejects, halfway between the two worlds on either side."""
    from sklearn.metrics import roc_curve

    wrongly, rightly, thresholds = roc_curve(accepted, qualities, drop_intermediate=False)
    best = int(np.argmax((rightly - wrongly)[1:])) + 1
    return round(float(thresholds[best : best + 2].mean()), 4)


def _suggestion(accepted: NDArray[np.bool_], qualities: NDArray[np.float64], why: str) -> dict[str, Any]:
    """Suggest the `least_quality` setting that agrees best with the reviewers' decisions."""
    least = best_threshold(accepted, qualities)
    agreed = int(((qualities >= least) == accepted).sum())
    advice = f"{why} `least_quality: {least:g}` would agree with {agreed} of the {len(accepted)} decisions."
    return {"least_quality": least, "advice": advice}


def _worlds(
    tables: Tables, batch_id: str, held: Mapping[str, ReviewState]
) -> tuple[dict[str, str], dict[str, dict[str, float]]]:
    """Return the texts of the worlds to learn from, and the judge's scores for the passages of those that have them."""
    rows = tables[SCORES].scan(batch_id).filter(pl.col("passages").list.len() > 0, pl.col("score") > 0)
    rows = rows.filter(~pl.col("rubric").str.contains("learned")).sort("world_id").head(JUDGED_WORLDS)
    judged = {
        name: {passage["passage"]: passage["score"] for passage in passages}
        for name, passages in rows.select("world_id", "passages").collect().iter_rows()
    }
    generations, wanted = edited_generations(tables, batch_id, ["world_id", "world"]), held.keys() | judged.keys()
    return {row["world_id"]: row["world"] for row in generations if row["world_id"] in wanted}, judged


def _examples(
    world_id: str, excerpts: Sequence[Excerpt], held: ReviewState | None, judged: Mapping[str, float]
) -> Iterator[Example]:
    """Yield what is known of each passage: a person's edit, or else their decision, or else the judge's score."""
    edits = {c["passage"].partition(":")[2]: c["before"] for c in (held.changes if held else ()) if c["by_person"]}
    for excerpt in excerpts:
        if excerpt.id in edits:
            yield Example(world_id, excerpt, 1, EDIT_WEIGHT)
            yield Example(world_id, replace(excerpt, text=edits[excerpt.id]), 0, EDIT_WEIGHT)
        elif held and held.decision:
            yield Example(world_id, excerpt, held.decision == "accept", 1)
        elif excerpt.id in judged:
            yield Example(world_id, excerpt, judged[excerpt.id], JUDGE_WEIGHT)
