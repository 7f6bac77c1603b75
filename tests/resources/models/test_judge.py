"""The judge, on a real small model and against a mock server."""

import asyncio
from contextlib import ExitStack

import pytest
from aiohttp import web

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.judge import Judge, Question
from branchwork_resources.models.language.server import ServerModel
from branchwork_resources.models.replies import open_cache
from branchwork_resources.settings import Settings
from tests.tools.form_server import completion

DEAD = Question("Otto dies.", "Is Otto dead? Answer Yes or No.", instructions="You read stories.")
ALIVE = Question("Otto waves.", DEAD.question)


@pytest.fixture
def open_judge(form_server):
    form_server.judge = lambda text: {"Yes": 0.9, "No": 0.1} if "dies" in text else {"Yes": 0.2, "No": 0.8}
    with ExitStack() as stack:
        yield lambda cache=None: stack.enter_context(Judge(stack.enter_context(ServerModel(Settings(), None)), cache))


def test_a_real_model_weighs_the_answers_in_one_step_and_explains(small_model):
    cities = ("Paris", "Rome", "Madrid")
    questions = [Question("", f"Name the capital of {land} in one word.", cities) for land in ("France", "Italy")]
    with Judge(small_model) as judge:
        france, italy, huge = judge.ask([*questions, Question("word " * 9000, "Is it long?")])
        assert (judge.method, judge.usage.decoded_tokens) == ("logprobs", 2)
        assert judge.explain(questions[0], "Paris").result()
    assert [max(cities, key=found.probabilities.get) for found in (france, italy)] == ["Paris", "Rome"]
    assert sum(france.probabilities.values()) == pytest.approx(1)
    assert huge.probabilities is None and "context" in huge.error


@pytest.mark.parametrize(("logprobs", "method"), [(True, "logprobs"), (False, "stated confidence")])
@pytest.mark.parametrize("dialect", ["vllm", "openai"])
def test_probabilities_are_graded_with_or_without_logprobs(open_judge, form_server, dialect, logprobs, method):
    form_server.logprobs, form_server.cards[0]["owned_by"] = logprobs, dialect
    judge = open_judge()
    assert [found.probabilities["Yes"] for found in judge.ask([DEAD, ALIVE])] == pytest.approx([0.9, 0.2])
    assert (judge.method, len(form_server.requests), judge.usage.prompt_tokens) == (method, 2, 200)


def test_spellings_are_summed_and_an_unlisted_answer_is_unlikely_but_possible(open_judge, form_server):
    form_server.judge = lambda text: {"Yes": 0.4, " yes": 0.2, "N": 0.2, "Not": 0.1, "The": 0.09}
    two, three = open_judge().ask([DEAD, Question("", "Well?", ("Yes", "No", "Maybe"))])
    assert two.probabilities == pytest.approx({"Yes": 0.75, "No": 0.25})
    assert 0 < three.probabilities["Maybe"] < 0.01


def test_nothing_is_asked_twice(open_judge, form_server, tmp_path):
    form_server.fault = lambda body: asyncio.sleep(0.05)
    with open_cache(tmp_path / "judge.sqlite") as cache:
        judge = open_judge(cache)
        judge.submit(DEAD), judge.submit(DEAD).cancel()
        first = judge.ask([DEAD, ALIVE, DEAD])
        later = open_judge(cache)
        assert later.ask([DEAD, ALIVE, DEAD]) == first
    assert (len(form_server.requests), later.usage.tokens) == (2, 0)


@pytest.mark.parametrize("refusal", [lambda: completion("", "content_filter"), lambda: web.Response(status=400)])
def test_a_filtered_question_is_not_judged_and_the_others_are(open_judge, form_server, refusal):
    async def filters(body):
        return refusal() if "dies" in str(body) else None

    form_server.fault = filters
    judge = open_judge()
    filtered, judged = judge.ask([DEAD, ALIVE])
    assert filtered.probabilities is None and filtered.error and judged.probabilities
    assert judge.explain(DEAD, "Yes").result() is None


def test_a_fault_that_spoils_every_question_is_raised(open_judge, form_server):
    form_server.fault = lambda body: asyncio.sleep(0, web.Response(status=401))
    with pytest.raises(BranchworkError, match="refused the key"):
        open_judge().ask([DEAD])


def test_closing_cancels_what_is_under_way(open_judge, form_server):
    form_server.fault = lambda body: asyncio.sleep(60)
    judge = open_judge()
    assert judge.method == "logprobs"
    futures = [judge.submit(Question(str(number), "Is it odd?")) for number in range(200)]
    judge.close()
    assert all(future.done() for future in futures)
