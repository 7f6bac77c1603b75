"""Between a finished world and its row in the table of generations."""

from collections.abc import Collection, Iterator

from pydantic_core import from_json, to_json

from branchwork_resources.digest import digest
from branchwork_resources.models.language import LanguageModel, Reply, Request
from branchwork_resources.models.replies import Answer
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.generation.driver import Work

TOKEN_COUNTS = ("prompt_tokens", "cached_tokens", "decoded_tokens", "forced_tokens")
_SAME_IN_A_TURN = ("status", "error", "token_ids", "forced", *TOKEN_COUNTS)


def generation_row(batch_id: str, work: Work, model: LanguageModel, run_id: str) -> Row:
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
            {"step": step, "key": turn.key, **_asked(turn.request), **_columns(replies[step]), **work.mode.notes(step)}
            for step, turn in turns
        ],
        "model": model.name,
        "revision": model.revision,
        "backend": model.backend,
        "dropped": list(model.dropped),
        "sampling": work.sampling.model_dump_json(),
        **{name: sum(getattr(reply, name) for reply in replies.values()) for name in TOKEN_COUNTS},
        "file_tokens": _file_tokens(world, model),
        "seconds": sum(turn.answer.seconds for _, turn in turns if turn.answer),
        "approximations": [],
        "run_id": earlier_runs[-1] if turns and len(earlier_runs) == len(turns) else run_id,
    }


def _asked(request: Request) -> Row:
    return {"messages": request.messages, "grammar": request.form.pattern.regex if request.form else None}


def _columns(reply: Reply) -> Row:
    return {"completion": reply.text} | {name: getattr(reply, name) for name in _SAME_IN_A_TURN}


def _file_tokens(world: str | None, model: LanguageModel) -> int | None:
    try:
        return model.exact_tokens(to_json(from_json((world or "").encode(errors="replace"))).decode())
    except ValueError:
        return None


def stored_answers(tables: Tables, batch_id: str, config_ids: Collection[str]) -> Iterator[tuple[str, Answer]]:
    """The replies that the table holds for these configs, for a machine that has the table and not the journal."""
    for row in tables[GENERATIONS].rows(
        batch_id, ["turns", "run_id", "seconds"], where=("config_id", list(config_ids))
    ):
        for turn in row["turns"]:
            reply = Reply(turn["completion"], **{name: turn[name] for name in _SAME_IN_A_TURN})
            yield turn["key"], Answer(reply, row["run_id"], row["seconds"] / len(row["turns"]))
