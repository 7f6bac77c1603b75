"""A mock OpenAI-compatible server that fills in any form at once, for tests of faults, reruns and scale.

    with FormServer() as server:
        monkeypatch.setenv("BRANCHWORK_MODEL_URL", server.url)

It also answers a judge. Set `server.judge` to a function from the text of the chat to each answer's probability:

    server.judge = lambda text: {"Yes": 0.9, "No": 0.1} if "dragon" in text else {"Yes": 0.02, "No": 0.98}

With `logprobs=False` it is a provider that gives no log-probabilities, and states its confidence when asked to.

Its replies depend only on the request. `python -m tests.tools.form_server PORT` runs it alone.
"""

import asyncio
import json
import math
import random
import re
import sys
import threading
from itertools import accumulate, chain

from aiohttp import web

from branchwork_resources.digest import derive_seed
from branchwork_resources.models.language.form import LOOSE_END
from branchwork_resources.models.language.pattern import Pattern, one_of, optional, sequence

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

_WORDS = {
    "adj": "rusty broken heavy narrow frozen hidden crooked empty silver burning ancient stolen wet dusty painted "
    "cracked little wooden dark golden tangled faded battered locked",
    "thing": "lantern ledger rope key map letter knife bottle compass blanket ladder bell coin mirror basket hammer "
    "candle whistle helmet bucket photograph satchel medal clock radio flag",
    "place": "cellar bridge kitchen tower harbor tunnel chapel market stairs garden gate office roof stable library "
    "courtyard cabin workshop hall river",
    "person": "guard captain doctor cook stranger widow clerk sailor priest judge driver nurse thief mayor soldier",
    "verb": "carry hide drop grab push examine bury repair steal throw lift burn cover drag shake find polish sell",
    "prep": "behind beside under near inside above across beyond",
    "time": "dawn midnight sunset morning noon supper nightfall",
    "manner": "slowly quietly angrily carefully nervously suddenly gently proudly sadly bravely",
    "act": "laughs frowns shouts nods sighs smiles hesitates whispers trembles waits kneels turns",
}
_PREDICATES = (
    "{verb} the {adj} {thing} {prep} the {place} before the {person} returns",
    "{manner} {verb} a {thing} while the {person} {act} {prep} the {adj} {place}",
    "{verb} your {adj} {thing} and hurry toward the {place} at {time}",
    "ask the {person} to {verb} that {thing} {prep} the {adj} {place}",
)
_DEEDS = (
    "{act} {manner} and hands the {adj} {thing} to a {person}",
    "{act} and brings a {adj} {thing} from the {place}",
    "watches the {person} {verb} a {thing} {prep} the {place}",
)
_SPEECHES = (
    '"We must {verb} the {adj} {thing} before {time}, or the {person} will know."',
    '"Did the {person} {verb} my {thing} {prep} the {adj} {place}?"',
    '"Take this {thing} to the {place} and {verb} it {manner}."',
)
_SENTENCES = (
    "A {adj} {thing} lies {prep} the {place}, where the {person} left it.",
    "At {time} the {person} {act} and points to a {adj} {thing}.",
    "Somebody has left the {person}'s {thing} {prep} a {adj} {place}.",
    "Nobody in the {place} dares to {verb} the {adj} {thing} after {time}.",
)


def _fill(template, chance):
    text = re.sub(r"\{(\w+)\}", lambda slot: chance.choice(_WORDS[slot[1]].split()), template)
    return re.sub(r"\b([Aa]) (?=[aeiou])", r"\1n ", text)


def _unescaped(regex):
    return re.sub(r"\\(.)", r"\1", regex)


def _sentence(subject, chance):
    subject = subject.replace("Later,", "Later, you")
    predicate = chance.choice(_PREDICATES if re.search(r"^you|(you|must)$", subject.lower()) else _DEEDS)
    return f"{subject} {_fill(predicate, chance)}."


def _candidates(pattern, chance):
    """Values of each shape that a form asks for."""
    literal = r"(?:\\.|[^\\(\[])"
    lead = _unescaped(re.match(f"{literal}*", pattern)[0])
    yield _fill("the {person}", chance)
    if subjects := re.findall(rf"(?:^|\[\.!\?\] )(?:\(\?:)?(?=[^( ])({literal}+?)(?=[(|])", pattern):
        yield " ".join(_sentence(_unescaped(subject), chance) for subject in subjects)
    yield _fill(chance.choice(_SPEECHES), chance)
    yield lead + _fill("{verb} the {adj} {thing} {prep} the {place}.", chance)
    yield _fill(chance.choice(_SENTENCES), chance)
    yield _sentence(lead or "Somebody", chance)
    yield _fill("The {adj} {thing}", chance).title()
    yield lead + chance.choice(["ara", "orin", "ela", "ando", "ilo", "enna"])


def _story_values(pattern, label, chance):
    """Values for the lines of a storyworld's forms, whose patterns admit nearly anything."""
    if re.match(r"(Hero's first name|Person \d) \(", label):
        yield "".join(chance.choice(sounds) for sounds in ("BDKLMNRSTV", "aeiou", "lmnrv", "aeio", "dlnst"))
    elif subjects := re.match(r"\(\?:((?:\\.|[^\\()\[])+)\)(?: |\(\?:,)", pattern):
        first = _sentence(_unescaped(chance.choice(subjects[1].split("|"))), chance)
        first += '"' * first.count('"')
        yield from accumulate([first, *(f" {_fill(shape, chance)}" for shape in chance.sample(_SENTENCES, 2))])
    elif label.startswith("Option"):
        yield _fill("{verb} the {adj} {thing} {prep} the {place}.", chance)
    elif label.startswith("Fact"):
        subject = re.match(r"\(\?:((?:\\.|[^\\()\[])+)\) ", pattern)
        yield (_unescaped(subject[1]) if subject else "You") + _fill(" took the {adj} {thing} from the {place}", chance)
    elif label.startswith("Title"):
        yield _fill("The {adj} {thing}", chance).title()
    elif not re.match(r"\S+ job|Who ", label):
        shapes = [*_SENTENCES, *(f"The {{person}} {deed}." for deed in _DEEDS)]
        shapes += [f"You {predicate}." for predicate in _PREDICATES]
        shapes = chance.sample(shapes, len(shapes))
        sentences = [_fill(shape, chance) for shape in shapes * 3]
        least = 4 if label.startswith("Scene") else 2 if label.startswith(("Result", "Ending")) else 1
        yield from (" ".join(sentences[:count]) for count in range(least, len(sentences)))


def fill_value(pattern, chance, label=""):
    if not re.search(r"(?<!\\)\[", pattern) and (only := re.fullmatch(r"\((?:\?:)?((?:\\.|[^\\()|])*)\)", pattern)):
        return _unescaped(only[1])
    if menu := re.fullmatch(r"([^()\[\]]*)\(\?:((?:\\.|[^\\()\[\]])*)\)", pattern):
        return _unescaped(menu[1] + chance.choice(menu[2].split("|")))
    values = chain(_story_values(pattern, label, chance) if "。" in pattern else (), _candidates(pattern, chance))
    return next(filter(_parsed(pattern).matches, values), "?")


def _parsed(regex):
    """A pattern with its fixed openings apart from the rest, which is then not compiled again for each world."""
    if starts := re.match(r"\(\?:((?:\\\.|[\w', |])+)\)(?= |\(\?:,)", regex):
        return sequence(one_of(*_unescaped(starts[1]).split("|")), Pattern(regex[starts.end() :], ""))
    return Pattern(regex, "")


def fill_form(form, chance):
    """A reply that the form admits, in plain English that means nothing."""
    return form.write({field.label: fill_value(field.pattern.regex, chance, field.label) for field in form.fields})


def fill_draft(draft, seed=0):
    chance = random.Random(seed)
    while steps := draft.pending():
        draft.replies.update({step.id: fill_form(step.form, chance) for step in steps})
    return draft


def answer(body):
    """A reply that does not depend on a test's temporary folder, which is in a model's name and an adapter's digest."""
    model = re.sub(r"^/.*/|(?<=^adapter)-.*", "", body["model"])
    chance = random.Random(derive_seed(model, body["messages"], body.get("seed")))
    if regex := body.get("structured_outputs", {}).get("regex"):
        regex = regex.replace(optional(LOOSE_END).regex, r"\n").replace(LOOSE_END.regex, r"\n")
        lines = [line.split(": ", 1) for line in re.split(r"\\n(?![^\[]*\])", regex)[:-1]]
        return "".join(
            f"{_unescaped(label)}: {fill_value(pattern, chance, _unescaped(label))}\n" for label, pattern in lines
        )
    if schema := body.get("response_format", {}).get("json_schema", {}).get("schema"):
        return json.dumps(
            {
                label: chance.choice(spec["enum"])
                if "enum" in spec
                else fill_value(spec["pattern"][1:-1], chance, label)
                for label, spec in schema["properties"].items()
            }
        )
    return _fill(chance.choice(_SENTENCES), chance)


def say_no(_text):
    """The default judge: No to every question, or else the first of some letters or digits."""
    harmless = {"None": 0.01, "Same": 0.001, "Story": 0.001}
    return {"No": 0.48, "Yes": 0.001, "A": 0.245, "B": 0.001, "1": 0.245, "2": 0.001} | harmless


def judgement(body, probabilities):
    """The likeliest answer, with log-probabilities if the request asks for them, or else with a stated confidence."""
    if body.get("logprobs"):
        return completion(max(probabilities, key=probabilities.get), "length", probabilities)
    form = json.dumps([body.get("structured_outputs"), body.get("response_format")])
    offered = {answer: p for answer, p in probabilities.items() if re.search(rf'[:|"]{answer}[|)"]', form)}
    best = max(offered, key=offered.get)
    return completion(f"Answer: {best}\nConfidence: {offered[best] / sum(offered.values()):.0%}\n")


def completion(text, finish_reason="stop", probabilities=None):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    if probabilities:
        listed = [{"token": token, "logprob": math.log(p or 1e-30)} for token, p in probabilities.items()]
        choice["logprobs"] = {"content": [{"token": text, "top_logprobs": listed}]}
    words = len(text.split())
    usage = {"prompt_tokens": 100, "completion_tokens": words, "total_tokens": 100 + words}
    return web.json_response({"object": "chat.completion", "model": MODEL, "choices": [choice], "usage": usage})


class FormServer:
    """`fault(body)` is a coroutine that may wait, or return a response to send in place of the answer.

    `requests` lists the bodies of all requests but the probes, and `questions` the text of those from a judge.
    """

    def __init__(self, *, dialect="vllm", model=MODEL, context=8192, fault=None, port=0, judge=say_no, logprobs=True):
        self.judge, self.logprobs, self.questions = judge, logprobs, []
        self.cards = [{"id": model, "owned_by": dialect, "max_model_len": context}]
        self.fault, self.port = fault, port
        self.requests, self.busy, self.busiest = [], 0, 0
        self.app = web.Application(client_max_size=2**24)
        self.app.router.add_get("/v1/models", self._models)
        self.app.router.add_post("/v1/chat/completions", self._chat)
        self.app.router.add_post("/tokenize", self._tokenize)

    async def _models(self, _request):
        return web.json_response({"data": self.cards})

    async def _tokenize(self, request):
        return web.json_response({"tokens": [0] * (len((await request.json())["prompt"]) // 4)})

    async def _chat(self, request):
        body = await request.json()
        if any("a test of the connection" in message["content"] for message in body["messages"][-1:]):
            return judgement(body, say_no("")) if body.get("logprobs") and self.logprobs else completion(answer(body))
        self.requests.append(body)
        text = "\n\n".join(str(message["content"]) for message in body["messages"])  # Some clients send parts.
        if judging := body.get("logprobs") or "your confidence that it is right" in text:
            self.questions.append(text)
        self.busy += 1
        self.busiest = max(self.busiest, self.busy)
        try:
            response = await self.fault(body) if self.fault else None
            if response is not None:
                return response
            return judgement(body, self.judge(text)) if judging else completion(answer(body))
        finally:
            self.busy -= 1

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._runner = web.AppRunner(self.app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start())
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


if __name__ == "__main__":
    with FormServer(port=int(sys.argv[1])) as standing:
        print(standing.url, flush=True)
        threading.Event().wait()
