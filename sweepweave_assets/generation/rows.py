"""Converts a written world to its row in the table of generations, and stored rows back to replies."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from pydantic_core import from_json, to_json

from branchwork_resources.digest import digest
from branchwork_resources.models.language import LanguageModel, Reply, Request
from branchwork_resources.models.language.spending import Usage
from branchwork_resources.models.replies import Answer
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.generation.driver import Work
from sweepweave_assets.generation.revision import step_of
from sweepweave_assets.story.planning import GRAPH, OUTLINE, PREMISE

TOKEN_COUNTS = ("prompt_tokens", "cached_tokens", "decoded_tokens", "forced_tokens")
_BEFORE_A_SCRIPT = re.compile("(?=script_element_type|effect_type)")
_SAMPLED = 16
_SAME_IN_A_TURN = ("status", "error", "token_ids", "forced", *TOKEN_COUNTS)


def generation_row(batch_id: str, work: Work, model: LanguageModel, run_id: str) -> Row:
    """Build the row that stores a finished or failed world, with every prompt, reply and token count."""
    replies, (status, error, world, story) = work.replies(), work.outcome()
    turns = [(step, work.turns[step]) for step in replies]
    earlier_runs = [turn.answer.run_id for _, turn in turns if turn.answer and not turn.answer.fresh]
    config_id = work.mode.config.config_id
    return {
        "world_id": digest(batch_id, config_id, [turn.key for _, turn in turns], world),
        "config_id": config_id,
        "prompt_id": work.prompt_id,
        "mode": work.mode.name,
        "status": status,
        "error": error,
        "world": world,
        "story": story.to_json() if story else None,
        "turns": [
            {
                "step": step,
                "key": turn.key,
                **_request_columns(turn.request),
                **_reply_columns(replies[step]),
                **work.mode.notes(step),
            }
            for step, turn in turns
        ],
        "model": model.name,
        "revision": model.revision,
        "backend": model.backend,
        "dropped": list(model.dropped),
        "sampling": work.sampling.model_dump_json(),
        **{name: sum(getattr(reply, name) for reply in replies.values()) for name in TOKEN_COUNTS},
        **_rewriting_tokens(work),
        "file_tokens": file_tokens(world, model),
        "seconds": sum(turn.answer.seconds for _, turn in turns if turn.answer),
        "approximations": [],
        "run_id": earlier_runs[-1] if turns and len(earlier_runs) == len(turns) else run_id,
    }


def _rewriting_tokens(work: Work) -> Row:
    """Count the judge's tokens for the replies that the finished world's score does not cover.

    The passages that were kept are scored with the world, from the judge's cache, and are counted there.
    """
    if not work.mode.appraisals:
        return {}
    usage = Usage()
    for name, appraisal in work.mode.appraisals.items():
        if step_of(name) in (PREMISE, OUTLINE, GRAPH) or not work.mode.notes(name)["chosen"]:
            usage += appraisal.usage
    return {"rewriting_prompt_tokens": usage.prompt_tokens, "rewriting_decoded_tokens": usage.decoded_tokens}


def _request_columns(request: Request) -> Row:
    """Return the columns of a turn that record its request."""
    return {"messages": request.messages, "grammar": request.form.pattern.regex if request.form else None}


def _reply_columns(reply: Reply) -> Row:
    """Return the columns of a turn that record its reply."""
    return {"completion": reply.text} | {name: getattr(reply, name) for name in _SAME_IN_A_TURN}


def file_tokens(world: str | None, model: LanguageModel) -> int | None:
    """Count the tokens of a world's minified file, to about 1%. Return None if it is not JSON or cannot be counted.

    A file is mostly the same few scripts over and over, and tokenizing it all would cost more than the rest of writing
    it. So each distinct piece is counted once, and the repeats at the rate of a sample of them.
    """
    try:
        minified = to_json(from_json((world or "").encode(errors="replace"))).decode()
    except ValueError:
        return None
    pieces = Counter(_BEFORE_A_SCRIPT.split(minified))
    distinct = "".join(pieces)
    # The sample has each repeated piece in proportion to its repeats, so that it has the same tokens per character.
    sample = "".join(piece * round((count - 1) / _SAMPLED) for piece, count in pieces.items()) or distinct
    if (once := model.exact_tokens(distinct)) is None or (sampled := model.exact_tokens(sample)) is None:
        return None
    return once + round(sampled * (len(minified) - len(distinct)) / len(sample))


def stored_answers(tables: Tables, batch_id: str, config_ids: Collection[str]) -> Iterator[tuple[str, Answer]]:
    """Yield the replies that the table holds for these configs, to refill a journal that lacks them."""
    for row in tables[GENERATIONS].rows(
        batch_id, ["turns", "run_id", "seconds"], where=("config_id", list(config_ids))
    ):
        for turn in row["turns"]:
            reply = Reply(turn["completion"], **{name: turn[name] for name in _SAME_IN_A_TURN})
            yield turn["key"], Answer(reply, row["run_id"], row["seconds"] / len(row["turns"]))
