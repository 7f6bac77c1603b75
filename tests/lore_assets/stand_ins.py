"""A model whose answers a test dictates, for what no real model can be made to say."""

import json
import re
from concurrent.futures import Future
from pathlib import Path

from aiohttp import web

from branchwork_resources.models.language import LanguageModel, Reply

STORY = Path(__file__).parents[1] / "fixtures" / "stories" / "salt_ledger.md"


def obliging(asked):
    """Proposes no names and no description, copies a draft, and answers all else with one sentence."""
    return asked.removeprefix("Draft:\n") if asked.startswith("Draft:") else "The tide came in."


class Scripted(LanguageModel):
    """`answer` turns the last message into a text or a Reply, or raises. `asked` holds every last message."""

    name = revision = backend = "scripted"
    concurrency = 8

    def __init__(self, answer=obliging, context_length=8192):
        self.answer, self.context_length = answer, context_length
        self.asked, self.requests = [], []

    def __call__(self):
        return self

    def submit(self, request, on_text=None):
        self.requests.append(request)
        self.asked.append(request.messages[-1]["content"])
        future = Future()
        try:
            answer = self.answer(self.asked[-1])
        except Exception as error:
            future.set_exception(error)
            return future
        reply = answer if isinstance(answer, Reply) else Reply(answer)
        for word in re.findall(r"\s*\S+", reply.text) if on_text else ():
            on_text(word)
        future.set_result(reply)
        return future

    def count_tokens(self, text):
        return len(text.split())

    def close(self):
        pass


async def streamed(body):
    """A `fault` for the mock server, which answers a request for a stream with one."""
    if not body.get("stream"):
        return None
    chunk = {"choices": [{"delta": {"content": "The tide came in."}, "finish_reason": "stop"}]}
    return web.Response(text=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", content_type="text/event-stream")


def no_model():
    raise AssertionError("the model was asked for")
