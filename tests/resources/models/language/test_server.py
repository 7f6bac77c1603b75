"""The server back end, against a mock that misbehaves."""

import asyncio
import time

import pytest
from aiohttp import web

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.models.language import Field, Form, Request
from branchwork_resources.models.language.pattern import one_of
from tests.tools.clients import models
from tests.tools.form_server import completion
from tests.tools.programs import free_ports

FORM = Form((Field("Tide", one_of("high", "low")),))
ASK = Request([{"role": "user", "content": "How is the tide?"}], form=FORM)


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("branchwork_resources.models.language.server.transport.FIRST_BACKOFF", 0)


def reply_after(form_server, *responses):
    """The reply when the server first gives these responses, and then behaves."""
    remaining = list(responses)

    async def fault(_body):
        return remaining.pop(0) if remaining else None

    form_server.fault = fault
    with models.open() as model:
        return model.complete([ASK])[0]


@pytest.mark.parametrize(("dialect", "field"), [("vllm", "structured_outputs"), ("groq", "response_format")])
def test_each_dialect_is_sent_the_form_in_its_own_way(form_server, dialect, field):
    form_server.cards[0]["owned_by"] = dialect
    assert reply_after(form_server).text in ("Tide: high\n", "Tide: low\n")
    assert field in form_server.requests[0]


@pytest.mark.parametrize(
    ("response", "status"),
    [
        (lambda: completion("The tide is out."), "invalid"),
        (lambda: completion("Tide: high\n", "length"), "truncated"),
        (lambda: completion("Tide: high\n", "content_filter"), "error"),
        (lambda: web.json_response({"choices": []}), "error"),
        (lambda: web.Response(status=400, text="too long"), "error"),
    ],
)
def test_a_bad_answer_fails_its_own_request_without_a_retry(form_server, response, status):
    assert reply_after(form_server, response()).status == status
    assert len(form_server.requests) == 1


def test_passing_faults_are_retried_no_sooner_than_the_server_asks(form_server):
    began = time.monotonic()
    faults = (
        web.Response(status=500),
        web.Response(text="<html>"),
        web.Response(status=429, headers={"Retry-After": "1"}),
    )
    assert reply_after(form_server, *faults).ok
    assert time.monotonic() - began >= 1
    assert len(form_server.requests) == 4


def test_reasoning_effort_is_sent_and_recorded(form_server, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MODEL_REASONING", "low")
    with models.open() as model:
        model.complete([ASK])
    assert form_server.requests[0]["reasoning_effort"] == "low"
    assert model.revision.endswith("low reasoning")


def test_one_request_that_hangs_fails_alone(form_server, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MODEL_ATTEMPTS", "1")
    monkeypatch.setenv("BRANCHWORK_MODEL_TIMEOUT", "1")
    form_server.fault = lambda body: asyncio.sleep(60 if "tide" in str(body) else 0)
    with models.open() as model:
        assert "TimeoutError" in model.complete([ASK])[0].error


def test_no_more_requests_are_in_flight_than_allowed(form_server, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MODEL_CONCURRENCY", "3")
    form_server.fault = lambda _body: asyncio.sleep(0.1)
    with models.open() as model:
        assert all(reply.ok for reply in model.complete([ASK] * 12))
    assert form_server.busiest == 3


@pytest.mark.parametrize(("dialect", "slots"), [("vllm", 256), ("groq", 64)])
def test_vllm_gets_more_requests_at_once_than_a_provider(form_server, dialect, slots):
    async def wait_for_all(_body):
        while form_server.busiest < slots:
            await asyncio.sleep(0.05)

    form_server.cards[0]["owned_by"], form_server.fault = dialect, wait_for_all
    with models.open() as model:
        model.complete([ASK] * (slots + 8))
    assert form_server.busiest == slots


def test_the_key_is_never_repeated(form_server, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MODEL_API_KEY", "sk-hush")
    assert reply_after(form_server, web.Response(status=400, text="bad sk-hush")).error.endswith("bad ***)")
    with pytest.raises(BranchworkError, match=r"^The model server refused the key \(HTTP 401\)"):
        reply_after(form_server, web.Response(status=401, text="sk-hush"))


def test_a_wrong_model_or_a_dead_server_stops_the_run(form_server, monkeypatch):
    with pytest.raises(BranchworkError, match="does not serve other"):
        models.open("other")
    with pytest.raises(BranchworkError, match="has gone from its server"):
        reply_after(form_server, web.Response(status=404))
    monkeypatch.setenv("BRANCHWORK_MODEL_URL", f"http://127.0.0.1:{free_ports(1)[0]}/v1")
    with pytest.raises(TransientError, match="not answering"):
        models.open()
