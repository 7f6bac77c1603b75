"""Spending caps, hung servers, changed weights, proxies and refusals, against mocks."""

import asyncio
import multiprocessing
from dataclasses import replace

import pytest
from aiohttp import web

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.models.language import Field, Form, Request, Sampling
from branchwork_resources.models.language.pattern import one_of
from branchwork_resources.models.language.server import ServerModel, transport
from branchwork_resources.models.revisions import same_revision
from branchwork_resources.settings import Settings
from tests.resources.models.language.test_providers import ASK, LINES, PROSE, provider, refusal  # noqa: F401
from tests.tools.form_server import FormServer, completion


def spend_until_stopped(settings):
    with ServerModel(settings, None) as model, pytest.raises(BranchworkError, match="BRANCHWORK_CAP_TOKENS of"):
        model.complete([replace(PROSE, sampling=Sampling(max_tokens=500), seed=seed) for seed in range(200)])


@pytest.fixture
def capped(form_server, monkeypatch):
    monkeypatch.setattr(transport, "FIRST_BACKOFF", 0)
    monkeypatch.setenv("BRANCHWORK_CAP_TOKENS", "6000")
    return form_server


@pytest.mark.parametrize("answer", [lambda: asyncio.sleep(60), lambda: asyncio.sleep(0, web.Response(status=504))])
def test_late_answers_and_their_retries_count_against_the_cap(capped, answer):
    capped.fault = lambda body: answer() if "you see" in str(body) else asyncio.sleep(0)
    spend_until_stopped(Settings(model_timeout=0.5))
    assert 4000 < sum(body["max_tokens"] for body in capped.requests) <= 6000


def test_a_cap_is_shared_by_the_steps_and_processes_of_a_run_and_starts_again_with_the_next(capped):
    capped.fault = lambda body: asyncio.sleep(0.01, completion("word " * 400))
    run = Settings(run_id="one")
    shard = multiprocessing.get_context("spawn").Process(target=spend_until_stopped, args=[run])
    shard.start()
    while not capped.requests and shard.is_alive():
        shard.join(0.005)
    spend_until_stopped(run)
    shard.join()
    spent = 500 * len(capped.requests)
    assert shard.exitcode == 0 and 4500 < spent <= 6000
    spend_until_stopped(run)
    assert 500 * len(capped.requests) == spent
    spend_until_stopped(Settings(run_id="two"))
    assert 500 * len(capped.requests) > spent + 4500


def test_a_request_that_was_turned_away_costs_nothing(capped):
    capped.fault = lambda body: asyncio.sleep(0, web.Response(status=400))
    with ServerModel(Settings(), None) as model:
        assert {reply.status for reply in model.complete([PROSE] * 200)} == {"error"}


def test_no_cap_is_promised_where_replies_cannot_be_limited(provider, monkeypatch):  # noqa: F811
    monkeypatch.setenv("BRANCHWORK_CAP_TOKENS", "6000")
    model, _ = provider(lambda body: refusal("No") if {"max_tokens", "max_completion_tokens"} & set(body) else None)
    with pytest.raises(BranchworkError, match="no spending cap can hold"):
        model.complete([ASK])


def test_tokens_are_estimated_when_a_provider_reports_none(provider):  # noqa: F811
    model, _ = provider(lambda body: web.json_response({"choices": [{"message": {"content": "A ketch."}}]}))
    [reply] = model.complete([PROSE])
    assert reply.prompt_tokens > 10 and reply.decoded_tokens == 3


@pytest.mark.parametrize("answer", [lambda: asyncio.sleep(60), lambda: asyncio.sleep(0, web.Response(status=504))])
def test_a_server_that_hangs_stops_the_run_after_one_time_out(form_server, answer):
    form_server.fault = lambda body: answer()
    with ServerModel(Settings(model_timeout=0.5), None) as model, pytest.raises(TransientError, match="not answering"):
        model.complete([PROSE] * 8)
    assert len(form_server.requests) <= 8 + 8


def ollama(digests):
    server = FormServer(dialect="library", model="smol:latest")

    async def describe(_request):
        return web.json_response({"version": "1", "models": [{"name": "smol:latest", "digest": digests[-1]}]})

    server.app.router.add_get("/api/{route:version|tags}", describe)
    return server


def test_changed_weights_get_another_revision_and_stop_a_run_under_way():
    with ollama(digests := ["aaaa"]) as server, ServerModel(Settings(model_url=server.url), "smol") as before:
        assert before.complete([PROSE])[0].ok
        digests.append("bbbb")
        with pytest.raises(BranchworkError, match="weights for smol changed"):
            before.complete([PROSE])
        with ServerModel(Settings(model_url=server.url), "smol") as after:
            assert not same_revision(before.revision, after.revision)
            assert same_revision("smol:latest", after.revision), "as earlier releases recorded it"


def test_a_vllm_that_now_serves_another_path_stops_a_run_under_way(form_server, monkeypatch):
    monkeypatch.setattr("branchwork_resources.models.language.server.model.RECHECK_SECONDS", 0)
    form_server.cards[0]["root"] = "/models/one"
    with ServerModel(Settings(), None) as model:
        assert model.complete([PROSE])[0].ok
        form_server.cards[0]["root"] = "/models/two"
        with pytest.raises(BranchworkError, match="changed during the run"):
            model.complete([PROSE])


@pytest.mark.parametrize("given", ["v1", "smol:latest, weights aaaa"])
def test_a_given_revision_does_not_hide_changed_weights(given):
    def revision():
        with ServerModel(Settings(model_url=server.url), "smol", given) as model:
            return model.revision

    with ollama(digests := ["aaaa"]) as server:
        recorded = revision()
        assert same_revision(given, recorded) and same_revision(recorded, revision())
        digests.append("bbbb")
        assert not same_revision(recorded, revision())


def test_a_listed_name_that_a_provider_points_at_a_newer_model_gets_another_revision(provider):  # noqa: F811
    def revision(model):
        answer = {"model": model, "choices": [{"message": {"content": "Yes"}}]}
        return provider(lambda body: web.json_response(answer))[0].revision

    assert not same_revision(revision("scribe-2026-01"), revision("scribe-2026-09"))
    assert same_revision(revision("scribe-2026-01"), revision("scribe-2026-01"))
    assert same_revision("scribe", revision("scribe-2026-01")), "as earlier releases recorded it"
    assert revision("scribe") == "scribe"


def test_ollama_can_be_named_as_the_dialect():
    with ollama(["a"]) as server, ServerModel(Settings(model_url=server.url, model_dialect="ollama"), "smol") as model:
        assert model.backend == "ollama"


@pytest.mark.parametrize("in_words", ["Could not finish because max_tokens or model output limit was reached", "No"])
def test_running_out_of_tokens_is_not_taken_for_a_refused_limit(provider, in_words):  # noqa: F811
    def reasons_at_length(body):
        if "max_tokens" in body or body.get("max_completion_tokens", 9999) < 900:
            return refusal("Use max_completion_tokens" if "max_tokens" in body else in_words)
        usage = {"completion_tokens": 900, "completion_tokens_details": {"reasoning_tokens": 890}}
        return web.json_response({"choices": [{"message": {"content": LINES}}], "usage": usage})

    model, sent = provider(reasons_at_length)
    assert model.complete([ASK])[0].text == LINES
    assert (list(model.dropped), sent[-1]["max_completion_tokens"]) == ([], 50 + 4096)


def test_a_schema_that_was_refused_is_not_sent_again_and_a_smaller_one_is(provider):  # noqa: F811
    model, sent = provider(lambda body: refusal("Too large") if "{1,60}" in str(body.get("response_format")) else None)
    model.complete([ASK])
    sent.clear()
    model.complete([ASK])
    assert ["response_format" in body for body in sent] == [False]
    model.complete([replace(ASK, form=Form((Field("Tide", one_of("high", "low")),)))])
    assert "response_format" in sent[1]


@pytest.mark.parametrize(
    "listing", [lambda: refusal("x-api-key", 401), lambda: web.json_response([{"id": "scribe-1"}])]
)
def test_a_named_model_is_used_though_the_list_is_refused_or_lacks_its_alias(provider, listing):  # noqa: F811
    model, sent = provider(listing=listing, name="scribe-latest")
    assert model.complete([ASK])[0].ok and sent[-1]["model"] == "scribe-latest"


def test_a_name_that_is_neither_listed_nor_taken_gets_the_nearest_ones(provider):  # noqa: F811
    with pytest.raises(BranchworkError, match=r"does not serve scirbe.*\(scribe\)"):
        provider(lambda body: refusal("No such model", 404), name="scirbe")


def test_sampling_that_a_server_cannot_apply_is_recorded_as_dropped(form_server):
    with ServerModel(Settings(), None) as model:
        model.complete([Request(PROSE.messages, Sampling(copy_penalty=1, avoid=("tapestry",)))])
        assert model.dropped == ["avoid", "copy_penalty"]


def test_requests_go_through_the_proxy(form_server, monkeypatch):
    """The mock server stands in for the proxy, so the name is never looked up."""
    for name in ("no_proxy", "NO_PROXY", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", form_server.url.removesuffix("/v1"))
    with ServerModel(Settings(model_url="http://models.invalid/v1"), None) as model:
        assert model.complete([PROSE])[0].ok


@pytest.mark.parametrize(
    ("host", "proxied"),
    [
        ("models.invalid", True),
        ("own.invalid", False),
        ("localhost:8000", False),
        ("127.0.0.2", False),
        ("[::1]", False),
    ],
)
def test_loopback_and_no_proxy_are_exempt(monkeypatch, host, proxied):
    monkeypatch.setenv("https_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", "own.invalid")
    assert transport.proxy_for(f"https://{host}/v1") == ("http://proxy.invalid:3128" if proxied else None)
