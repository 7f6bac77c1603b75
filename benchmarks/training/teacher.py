"""Serves the teacher's stored replies, so that the measured batch can be written again without the teacher.

`python -m benchmarks.training.teacher PORT` runs until it is stopped. As a judge it passes every passage, so only the
scorer's checks of structure and wording filter that batch.
"""

import json
import lzma
import sys
import threading
from pathlib import Path
from typing import Any

from aiohttp import web

from branchwork_resources.batches.files import read_spec
from sweepweave_assets.batch import Batch
from sweepweave_assets.generation.modes import rules_text
from sweepweave_assets.story import Draft
from tests.tools.clients import tables
from tests.tools.form_server import FormServer, completion

FOLDER = Path(__file__).parent


def replies_by_prompt() -> dict[str, str]:
    """Return the teacher's reply to each request of the measured batch, by the request's last message."""
    with lzma.open(FOLDER / "teacher.jsonl.xz", "rt", encoding="utf-8") as file:
        stored = {row["premise"]: row["replies"] for row in map(json.loads, file)}
    batch = read_spec(Batch, FOLDER / "measured.yaml")
    drafts = [Draft(c, "", stored[c.premise], rules=rules_text(batch, c)) for c in batch.configs(tables, "measured")]
    return {step.messages[-1]["content"]: draft.replies[step.id] for draft in drafts for step in draft.steps()}


def serve(port: int) -> None:
    """Answer the writer's requests from the stored replies. One that has none is an error, and is never made up."""
    replies = replies_by_prompt()

    async def replay(body: dict[str, Any]) -> web.Response | None:
        return None if body.get("logprobs") else completion(replies[body["messages"][-1]["content"]])

    with FormServer(model="stored-teacher", fault=replay, port=port) as server:
        print(server.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
