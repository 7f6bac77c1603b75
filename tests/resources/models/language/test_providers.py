"""Each habit of a hosted provider, against a mock that has it."""

import asyncio
import json
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest
from aiohttp import web

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.models.language import Field, Form, Request, Sampling
from branchwork_resources.models.language.pattern import chars, one_of, repeat, sequence
from branchwork_resources.models.language.server import throttle, transport
from tests.tools.clients import models
from tests.tools.form_server import FormServer, completion

SENTENCE = sequence(repeat(chars(r"^\n.!?"), 1, 60), chars(".!?"))
FORM = Form((Field("Tide", one_of("high", "low")), Field("Ship", SENTENCE)))
CHAT = [{"role": "system", "content": "You keep a log."}, {"role": "user", "content": "What do you see?"}]
PROSE = Request(CHAT, Sampling(max_tokens=50))
ASK = replace(PROSE, form=FORM)
LINES, JSON = "Tide: low\nShip: A ketch.\n", '{"Tide": "low", "Ship": "A ketch."}'


def proper(body):
    """A model knows the labels only if they reach it."""
    return JSON if "response_format" in body else LINES if "Tide" in str(body["messages"]) else "A ketch."


def refusal(message, status=400, **headers):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


class Provider(FormServer):
    """`habit(body)` gives a response, or None to behave. It sees the probe too."""

    def __init__(self, habit, listing):
        super().__init__(dialect="someone", model="scribe")
        self.habit, self.listing = habit, listing

    async def _models(self, request):
        return self.listing() if self.listing else await super()._models(request)

    async def _chat(self, request):
        self.requests.append(body := await request.json())
        await asyncio.sleep(0)
        response = self.habit(body)
        return completion(proper(body)) if response is None else response


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setattr(transport, "FIRST_BACKOFF", 0)
    monkeypatch.setattr(throttle, "FIRST_PAUSE", 0.005)
    with ExitStack() as stack:

        def start(habit=lambda body: None, listing=None, name="scribe"):
            server = stack.enter_context(Provider(habit, listing))
            monkeypatch.setenv("BRANCHWORK_MODEL_URL", server.url)
            monkeypatch.setenv("BRANCHWORK_MODEL", name)
            return stack.enter_context(models.open()), server.requests

        yield start


def after_the_probe(*responses):
    remaining = [None, *responses]
    return lambda body: remaining.pop(0) if remaining else None


def test_a_server_that_takes_everything_is_probed_once_and_only_when_there_is_work(provider):
    model, sent = provider()
    assert not sent
    assert [reply.text for reply in model.complete([ASK] * 3)] == [LINES] * 3
    assert (len(sent), list(model.dropped)) == (4, [])
    assert sent[-1]["max_tokens"] == 50


@pytest.mark.parametrize(
    ("listing", "name", "sent_as"),
    [
        (lambda: web.json_response([{"id": "other"}, {"id": "scribe"}]), "scribe", "scribe"),
        (lambda: web.json_response({"models": [{"name": "scribe"}]}), "", "scribe"),
        (lambda: web.json_response({"data": [{"id": "models/scribe"}]}), "scribe", "models/scribe"),
        (lambda: web.json_response({"data": [{"id": "scribe:latest"}]}), "Scribe", "scribe:latest"),
        (lambda: web.json_response({"data": [{"id": "scribe"}]}), "scribe:nitro", "scribe:nitro"),
        (lambda: web.Response(status=404), "scribe", "scribe"),
        (lambda: refusal("missing scope", 403), "scribe", "scribe"),
        (lambda: web.Response(text="<html>"), "scribe", "scribe"),
    ],
)
def test_a_model_is_found_however_it_is_listed(provider, listing, name, sent_as):
    model, sent = provider(listing=listing, name=name)
    assert model.complete([ASK])[0].ok
    assert sent[-1]["model"] == sent_as


def test_with_no_list_the_model_must_be_named(provider):
    with pytest.raises(BranchworkError, match=r"does not list its models .* set BRANCHWORK_MODEL,"):
        provider(listing=lambda: web.Response(status=404), name="")


@pytest.mark.parametrize(
    ("refuses", "status", "dropped"),
    [
        (lambda body: "seed" in body, 422, ["seed"]),
        (lambda body: "top_p" in body and "temperature" in body, 400, ["top_p"]),
        (lambda body: {"temperature", "top_p", "max_tokens"} & set(body), 400, ["temperature", "top_p"]),
        (lambda body: "response_format" in body, 400, ["json_schema"]),
        (lambda body: "response_format" in body, 500, ["json_schema"]),
        (lambda body: "{1,60}" in str(body.get("response_format")), 400, ["json_schema"]),
        (lambda body: body["messages"][0]["role"] == "system", 400, ["system"]),
    ],
)
def test_what_is_refused_is_dropped_and_recorded_and_the_rest_is_kept(provider, refuses, status, dropped):
    model, sent = provider(lambda body: refusal("Bad request", status) if refuses(body) else None)
    assert model.complete([ASK])[0].text == LINES
    assert model.dropped == dropped
    assert {"seed", "temperature", "top_p"} - set(sent[-1]) <= set(dropped)
    assert sent[-1].get("max_tokens", sent[-1].get("max_completion_tokens")) == 50
    assert "You keep a log." in sent[-1]["messages"][0]["content"]


def test_a_schema_that_is_taken_and_ignored_is_put_in_words(provider):
    model, sent = provider(lambda body: completion(proper({"messages": body["messages"]})))
    assert model.complete([ASK])[0].text == LINES
    assert model.dropped == ["json_schema"]
    assert "Tide: (one of: high | low)" in sent[-1]["messages"][-1]["content"]


def test_a_reply_that_breaks_its_form_is_sent_back_and_all_its_tokens_are_counted(provider):
    model, sent = provider(after_the_probe(completion('{"Tide": "slack", "Ship": "A ketch."}')))
    [reply] = model.complete([ASK])
    assert (reply.text, reply.prompt_tokens) == (LINES, 200)
    assert '"Tide:"' in sent[-1]["messages"][-1]["content"] and '"Ship:"' not in sent[-1]["messages"][-1]["content"]
    model, sent = provider(lambda body: completion('{"Tide": "slack"}'))
    assert (model.complete([ASK])[0].status, len(sent)) == ("invalid", 4)


@pytest.mark.parametrize(
    ("response", "kind", "said"),
    [
        (lambda: refusal("This is an embedding model"), BranchworkError, "simplest request .HTTP 400: This is an emb"),
        (lambda: web.json_response({"object": "list"}), BranchworkError, "not a chat completion"),
        (lambda: refusal("Out of memory", 500), TransientError, "Out of memory"),
        (lambda: refusal("insufficient_quota", 429), BranchworkError, "no credit"),
        (lambda: refusal("Top up", 402), BranchworkError, "no credit .HTTP 402: Top up"),
        (lambda: refusal("Per minute", 429), TransientError, "rate limit has not lifted .HTTP 429: Per minute"),
        (lambda: refusal("Per day", 429, **{"Retry-After": "7200"}), TransientError, "Per day"),
    ],
)
def test_a_server_that_cannot_work_stops_the_run_with_its_own_words(provider, monkeypatch, response, kind, said):
    monkeypatch.setenv("BRANCHWORK_MODEL_ATTEMPTS", "2")
    model, sent = provider(lambda body: response())
    with pytest.raises(kind, match=said):
        model.complete([ASK] * 50)
    assert not any("What do you see" in str(body) for body in sent)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (JSON, "eos"),
        (JSON, "STOP"),
        (JSON, None),
        (f"```json\n{JSON}\n```", "stop"),
        (f"Here it is:\n{JSON}\nAnything else?", "end_turn"),
        (f'<think>\n{{"Tide": "high"}}\n</think>\n{JSON}', "stop"),
        ('{"Ship": "A ketch. It is red.", "Tide": "Low"}', "stop"),
    ],
)
def test_a_whole_reply_is_kept_whatever_stands_around_it(provider, content, reason):
    model, sent = provider(after_the_probe(completion(content, reason)))
    [reply] = model.complete([ASK])
    assert (reply.status, reply.text, len(sent)) == ("ok", LINES, 2)


def test_fenced_json_is_unfenced_for_a_schema_too(provider):
    model, _ = provider(after_the_probe(completion(f"```json\n{JSON}\n```")))
    assert model.complete([replace(PROSE, schema={"type": "object"})])[0].text == JSON


def events(*chunks):
    lines = (chunk if isinstance(chunk, dict) else {"choices": [{"delta": {"content": chunk}}]} for chunk in chunks)
    text = "".join(f"data: {json.dumps(line)}\n\n" for line in lines) + "data: [DONE]\n\n"
    return web.Response(text=text, content_type="text/event-stream")


@pytest.mark.parametrize("code", [429, "502"])
def test_a_failure_inside_http_200_is_retried_and_its_message_is_shown(provider, code):
    error = {"error": {"code": code, "message": "Upstream is busy"}}
    model, sent = provider(after_the_probe(web.json_response(error), web.json_response({"choices": [error]})))
    assert (model.complete([ASK])[0].ok, len(sent)) == (True, 4)
    model, _ = provider(after_the_probe(events(error), events("A ", "ketch.")))
    assert model.submit(PROSE, lambda piece: None).result().text == "A ketch."
    model, _ = provider(lambda body: web.json_response(error))
    with pytest.raises(TransientError, match=f"HTTP {code}: Upstream is busy"):
        model.complete([ASK])


def test_a_rate_limit_is_waited_out_together(provider):
    """Thirty requests in a window, which is as many first pauses long as a minute is."""
    taken = []

    def limited(_body):
        if sum(time.monotonic() - at < 60 * throttle.FIRST_PAUSE for at in taken) >= 30:
            return refusal("Slow down", 429)
        taken.append(time.monotonic())

    model, sent = provider(limited)
    assert all(reply.ok for reply in model.complete([ASK] * 120))
    assert len(sent) - len(taken) < 200


def test_the_width_halves_once_for_a_round_of_refusals_and_comes_back():
    shared = throttle.Throttle(8)
    for _ in range(8):
        shared.pause(0, 0)
    assert (shared.width, shared.pauses) == (4, 1)
    for _ in range(40):
        shared.answered()
    assert (shared.width, shared.pauses) == (8, 0)


@pytest.mark.parametrize(
    "reasoning",
    [
        "<think>\nA boat?\n</think>\n\n",
        "\n<thinking>A boat?</thinking> ",
        "[THINK]A boat?[/THINK]",
        "A boat?\n</think>\n",
        "<|channel|>analysis<|message|>A boat?<|end|><|start|>assistant<|channel|>final<|message|>",
    ],
)
def test_reasoning_is_never_offered_as_the_answer(provider, reasoning):
    def reasons(body):
        content = reasoning + proper(body)
        return events(*content) if body.get("stream") else completion(content)

    (model, _), pieces = provider(reasons), []
    assert model.submit(PROSE, pieces.append).result().text == "".join(pieces) == "A ketch."
    assert len(pieces) > 1
    assert [reply.text for reply in model.complete([PROSE, ASK])] == ["A ketch.", LINES]


@pytest.mark.parametrize("cut_short", ["<think>A boat? Or", ""])
def test_reasoning_that_uses_up_the_limit_is_given_room(provider, cut_short):
    def reasons_without_a_schema(body):
        return completion(cut_short, "length") if body["max_tokens"] < 1000 and "response_format" not in body else None

    model, _ = provider(reasons_without_a_schema)
    assert model.complete([PROSE])[0].text == "A ketch."


def test_a_stream_goes_on_without_its_count_of_tokens(provider):
    (model, _), pieces = provider(lambda body: refusal("Extra inputs", 422) if "stream_options" in body else None), []
    assert model.submit(PROSE, pieces.append).result().ok
    assert pieces == ["A ketch."]


@pytest.mark.parametrize(("cap", "value"), [("TOKENS", "1500"), ("COST", "0.003")])
def test_a_cap_is_never_passed_and_what_was_paid_for_comes_back(provider, monkeypatch, cap, value):
    for name, given in {f"CAP_{cap}": value, "PRICE_PROMPT_TOKENS": "2", "PRICE_DECODED_TOKENS": "2"}.items():
        monkeypatch.setenv(f"BRANCHWORK_{name}", given)
    model, sent = provider()
    futures = [model.submit(ASK) for _ in range(40)]
    errors = [str(error) for future in futures if (error := future.exception())]
    assert 1500 - 300 < 105 * len(sent) <= 1500
    assert len(errors) == 40 - (len(sent) - 1)
    assert all(f"BRANCHWORK_CAP_{cap} of" in error for error in errors)


def test_a_cap_on_cost_needs_prices(provider, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_CAP_COST", "5")
    model, sent = provider()
    with pytest.raises(BranchworkError, match="needs prices"):
        model.complete([ASK])
    assert not sent
