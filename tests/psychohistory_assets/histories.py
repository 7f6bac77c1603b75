"""Small cases and trees, and a stand-in model for the tests that need a fault or a known reply."""

import json
import math
import re
from concurrent.futures import Future
from datetime import date, timedelta
from pathlib import Path

from branchwork_resources.models.judge import Judge
from branchwork_resources.models.language import LanguageModel, Reply
from psychohistory_assets.cases.case import Case, Outcome, Seed
from psychohistory_assets.scoring.matching.matcher import Matcher
from tests.tools.clients import models

INPUTS = Path(__file__).with_name("inputs")
BREXIT = {
    "case_id": "brexit",
    "seed_event": "Brexit vote passes",
    "seed_date": "2016-06-23",
    "context": "The result is close",
    "outcome_chain": [
        {"depth": 1, "event": "Article 50 triggered", "date": "2017-03-29"},
        {"depth": 2, "event": "Theresa May resigns", "date": "2019-07-24"},
        {"depth": 3, "event": "Boris Johnson becomes PM", "date": "2019-07-24"},
    ],
}


def node(event, probability, *children):
    return {"event": event, "probability": probability, "children": list(children)}


def tree(*children):
    return node("Brexit vote passes", 1, *children)


BREXIT_TREE = tree(
    node(
        "Article 50 triggered",
        0.65,
        node("Theresa May resigns", 0.4),
        node("Trade deal signed", 0.35),
        node("Extension granted", 0.25),
    ),
    node("Second referendum called", 0.2),
    node("Brexit cancelled", 0.15),
)


def chain(seed, *events, day=date(2020, 1, 1), case_id=None, alternatives=(), gap=1):
    """Each outcome comes `gap` days after the one before."""
    outcomes = tuple(
        Outcome(event=event, date=day + timedelta(gap * depth), alternatives=alternatives)
        for depth, event in enumerate(events, 1)
    )
    return Case(case_id=case_id or seed, seed=Seed(event=seed, date=day), outcomes=outcomes)


def jsonl(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


class Scripted(LanguageModel):
    """`script(request)` gives a reply's text, a whole reply, an error, or None to leave the request waiting."""

    name, revision, backend = "scripted", "1", "scripted"
    concurrency = 1

    def __init__(self, script):
        self.script, self.requests, self.futures = script, [], []

    def submit(self, request, on_text=None):
        future, answer = Future(), self.script(request)
        self.requests.append(request)
        self.futures.append(future)
        if isinstance(answer, Exception):
            future.set_exception(answer)
        elif answer is not None:
            future.set_result(answer if isinstance(answer, Reply) else Reply(answer))
        return future

    def count_tokens(self, text):
        return len(text.split())

    def close(self):
        pass


def prompt(request):
    return "\n".join(message["content"] for message in request.messages)


def judge_saying(answer):
    """A judge that gives `answer(prompt)` with near certainty, in place of one that is too large for tests."""

    def reply(request):
        said = answer(prompt(request))
        return Reply(f"The answer is {said}.", top_logprobs=[(said, math.log(0.999))])

    return Judge(Scripted(reply))


def matcher_knowing(*events):
    """A matcher whose judge takes the wordings of each of these `events` for one, and all others for different."""

    def answer(asked):
        pair = set(re.findall(r"(?m)^(?:News|Forecast): (.*?)!*$", asked))
        return "Yes" if len(pair) == 1 or any(pair <= set(wordings) for wordings in events) else "No"

    matcher = Matcher(models)
    matcher.judge = judge_saying(answer)
    return matcher


MATCHER = matcher_knowing(
    ["Theresa May resigns", "May quits", "The PM steps down", "Theresa May resigns in March"],
    ["Theresa May resigns", "Theresa May resigns in July"],
    ["Article 50 triggered", "The UK invokes Article 50"],
)
