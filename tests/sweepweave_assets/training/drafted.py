"""A drafted batch in the tables, with no model run."""

import json

from sweepweave_assets.batch.tables import PROMPTS
from sweepweave_assets.configs import ConfigSpace
from sweepweave_assets.story import Draft
from sweepweave_assets.training.tables import EVALUATIONS
from tests.tools.clients import tables
from tests.tools.form_server import fill_draft
from tests.tools.stored_batch import judged, store_batch

SPACE = ConfigSpace(encounters=5, characters=2)


def store_drafts(batch_id, scores, *, like=None, background="", change=None, strong=False, **columns):
    """A world for each score. Batches that are `like` each other have the same configs, and other prose.

    `change` is given each world's turns, and returns those to store.
    """
    rows = []
    for config, score in zip(SPACE.draw(len(scores), 0, like or batch_id), scores, strict=True):
        name = f"{batch_id} {config.config_id}"
        draft = fill_draft(Draft(config, background, strong=strong), name)
        turns = [{"step": s.id, "messages": s.messages, "completion": draft.replies[s.id]} for s in draft.steps()]
        made = {"turns": change(turns) if change else turns, "story": draft.story.to_json()} | columns
        rows.append(judged(name, score, text=json.dumps(draft.compile()), config=config, **made))
    tables[PROMPTS].replace(batch_id, [{"config_id": row["config_id"], "background": background} for row in rows])
    store_batch(batch_id, rows)
    return rows


def store_evaluation(batch_id, qualities, beaten=None, scores=None):
    """`qualities` and `scores` have a list for each writer, and `beaten` one for each rival that was judged."""
    configs, rows = list(SPACE.draw(len(qualities["base"]), 0, "unseen")), []
    for writer, own in qualities.items():
        for number, (config, quality) in enumerate(zip(configs[: len(own)], own, strict=True)):
            row = judged("", scores[writer][number] if scores else 5.5, config=config, quality=quality)
            row |= {"writer": writer, "checkpoint": f"{batch_id}/{writer}@ab" if writer in ("sft", "grpo") else None}
            if writer in (beaten or {}):
                row |= {"judge": "maker/judge", "beaten": float(beaten[writer][number]), "swayed": number == 0}
            rows.append({name: row.get(name) for name in EVALUATIONS.columns})
    tables[EVALUATIONS].replace(batch_id, rows[::-1])
