"""Finds out what a server accepts by sending it tiny requests. Its refusals are not parsed, as their words vary."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import dialects
from branchwork_resources.models.language.dialects import OPTIONAL, Dialect
from branchwork_resources.models.language.form import Field, Form
from branchwork_resources.models.language.interface import Message, Request, Sampling
from branchwork_resources.models.language.pattern import chars, one_of, repeat
from branchwork_resources.models.language.server.completion import Completion
from branchwork_resources.models.language.server.transport import Refused, Unavailable, not_answering

TOKENS = 128
FORM = Form((Field("Tide", one_of("high", "low")), Field("Ship", repeat(chars(r"^\n"), 1, 24))))
"""The question does not name these labels, so a reply that has one was held to the grammar."""
QUESTION: list[Message] = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "This is a test of the connection. Answer in a word or two."},
]
SIMPLEST = Request(QUESTION, Sampling(max_tokens=TOKENS))
Ask = Callable[[Request, frozenset[str]], Awaitable[Completion]]


async def refusals(ask: Ask, dialect: Dialect, like: Request) -> frozenset[str]:
    """Find out which optional parts of a request the server refuses or ignores, by sending it tiny ones.

    The tiny requests have the sampling settings of `like`. A server that accepts everything is asked only once.
    """
    sampling = like.sampling.model_copy(update={"max_tokens": TOKENS})
    request = replace(
        like, messages=QUESTION, sampling=sampling, form=FORM, schema=None, adapter=None, top_logprobs=False
    )

    def body(without: frozenset[str]) -> dict[str, Any]:
        """Build the trial request's JSON body, without these optional parts."""
        return dialects.request_body(request, dialect, "", without)

    async def attempt(without: frozenset[str]) -> Completion | None:
        """Send the trial request without these optional parts, and return None if it fails."""
        try:
            return await ask(request, without)
        except (Refused, Unavailable):
            return None

    without: frozenset[str] = frozenset()
    completion = await attempt(without)
    if not completion:
        without = frozenset(OPTIONAL)
        completion = await _simplest(ask, request)
        # A limit that the model's reasoning does not fit in may be refused, though a larger one would be taken.
        roomier = max(TOKENS, 4 * completion.tokens["decoded_tokens"])
        request = replace(request, sampling=sampling.model_copy(update={"max_tokens": roomier}))
        for part in OPTIONAL:
            fewer = without - {part}
            if answered := completion if body(fewer) == body(without) else await attempt(fewer):
                without, completion = fewer, answered
    while (grammar := dialects.grammar(dialect, without)) and _ignores_the_form(completion):
        without |= {grammar}
        completion = await attempt(without) if dialects.grammar(dialect, without) else None
    return without


async def for_logprobs(ask: Ask, without: frozenset[str]) -> frozenset[str] | None:
    """Return what a request for log-probabilities must leave out, or None if the server gives none."""
    request = Request(QUESTION, Sampling(temperature=1, top_p=1, max_tokens=1), top_logprobs=True)
    for fewer in (without, without | {"many_logprobs"}):
        with suppress(Refused, Unavailable):
            return fewer if len((await ask(request, fewer)).top_logprobs) > 1 else None
    return None


def _ignores_the_form(completion: Completion | None) -> bool:
    """Return whether a reply shows that the form was not enforced. An empty reply shows nothing either way."""
    return completion is None or (bool(completion.answer) and FORM.fields[0].label not in completion.answer)


async def _simplest(ask: Ask, request: Request) -> Completion:
    """Send a request with no optional parts, and raise an error for the user if even that fails."""
    try:
        return await ask(request, frozenset(OPTIONAL))
    except Unavailable as error:
        raise not_answering(error) from None
    except Refused as error:
        raise BranchworkError(
            f"The model server refuses even the simplest request ({error}); "
            "check the model's name, the key, and that BRANCHWORK_MODEL_URL ends in /v1."
        ) from None
