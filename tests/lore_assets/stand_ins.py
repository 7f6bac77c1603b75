"""A model and a judge whose answers a test dictates, for what no real model can be made to say."""

import json
import re
from concurrent.futures import Future
from pathlib import Path

from aiohttp import web

from branchwork_resources.models.judge import Judgement
from branchwork_resources.models.language import LanguageModel, Reply

STORY = Path(__file__).parents[1] / "fixtures" / "stories" / "salt_ledger.md"


def obliging(asked):
    """Proposes no names and no description, copies a draft, and answers all else with one sentence."""
    return asked.removeprefix("Draft:\n") if asked.startswith("Draft:") else "The tide came in."


def agreeing(asked):
    """A judge that confirms every candidate."""
    return "False" if asked.endswith("Unknown?") else "Fact" if asked.endswith("\n") else "Yes"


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


class ScriptedJudge:
    """`answer` turns a question's text into one of its answers, or into None for no judgement, or raises."""

    method = "logprobs"

    def __init__(self, answer=lambda asked: "No"):
        self.answer, self.asked = answer, []

    def __call__(self):
        return self

    def ask(self, questions):
        return [self._judge(question) for question in questions]

    def close(self):
        pass

    def _judge(self, question):
        self.asked.append(f"{question.context}\n{question.question}")
        if (answer := self.answer(self.asked[-1])) is None:
            return Judgement(None, "content_filter")
        chosen = {label: 1.0 if label == answer else 1e-9 for label in question.answers}
        return Judgement(chosen if answer in chosen else dict.fromkeys(chosen, 1 / len(chosen)))


async def streamed(body):
    """A `fault` for the mock server, which answers a request for a stream with one."""
    if not body.get("stream"):
        return None
    chunk = {"choices": [{"delta": {"content": "The tide came in."}, "finish_reason": "stop"}]}
    return web.Response(text=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", content_type="text/event-stream")


def no_model():
    raise AssertionError("the model was asked for")
