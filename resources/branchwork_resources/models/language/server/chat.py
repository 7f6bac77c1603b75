"""Sending one chat request to a server, with each attempt at it charged to the run's budget."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import dialects, families
from branchwork_resources.models.language.interface import OnText, Request, Sampling
from branchwork_resources.models.language.server.budget import Budget
from branchwork_resources.models.language.server.completion import Completion, Stream
from branchwork_resources.models.language.server.listing import Card
from branchwork_resources.models.language.server.probe import QUESTION
from branchwork_resources.models.language.server.transport import Failure, Read, Refused, Transport, read_json
from branchwork_resources.models.language.spending import Usage
from branchwork_resources.settings import Settings

BYTES_PER_TOKEN = 3
_TINY = Request([{"role": "user", "content": "Say one word."}], Sampling(max_tokens=16))
_CUT_OFF = {"choices": [{"message": {"content": ""}, "finish_reason": "length"}]}


def count_tokens(text: str) -> int:
    """Estimate a text's tokens, erring high."""
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)


class Chat:
    """Sends chat requests to one model on a server. `reasons` becomes true once the model has been seen to reason."""

    def __init__(self, transport: Transport, settings: Settings, card: Card, dialect: dialects.Dialect) -> None:
        self._transport, self._card, self._dialect = transport, card, dialect
        self._budget, self._effort = Budget(settings), settings.model_reasoning
        self.reasons = self._reasons_unopened = False

    async def complete(
        self, request: Request, without: frozenset[str], name: str | None = None, on_text: OnText | None = None
    ) -> Completion:
        """Send a request, less the parts in `without`, to the model or to the adapter that is served as `name`."""
        if self._budget.capped and {"max_tokens", "max_completion_tokens"} <= without and request.messages != QUESTION:
            raise BranchworkError(
                "The model server takes no limit on a reply's tokens, so no spending cap can hold; "
                "unset BRANCHWORK_CAP_TOKENS and BRANCHWORK_CAP_COST, or use another server."
            )
        body = self._body(request, without, name)
        if on_text:
            body["stream"] = True
        if on_text and "stream_options" not in without:
            body["stream_options"] = {"include_usage": True}
        read = Stream(on_text, unopened=self._reasons_unopened).read if on_text else read_json
        completion = await self._transport.retrying(
            partial(self._attempt, body, request.sampling.max_tokens, read),
            lambda: self._attempt(self._body(_TINY, without, None), _TINY.sampling.max_tokens, read_json, quick=True),
        )
        self.reasons |= completion.reasoned
        self._reasons_unopened |= completion.opened_by_template
        return completion

    def _body(self, request: Request, without: frozenset[str], name: str | None) -> dict[str, Any]:
        """Build a request's JSON body for this kind of server, leaving out the optional parts named in `without`."""
        if self._dialect == "vllm" and "smollm3" in f"{self._card['id']} {self._card.get('root')}".lower():
            request = replace(request, messages=families.without_preamble(request.messages))
        body = dialects.request_body(request, self._dialect, name or self._card["id"], without)
        return body | ({"reasoning_effort": self._effort} if self._effort else {})

    async def _attempt(self, body: dict[str, Any], limit: int, read: Read, *, quick: bool = False) -> Completion:
        """Send a request once and charge it to the budget. If its cost is unknown, charge the most that it could be."""
        usage = Usage(count_tokens(f"{body['messages']}{body.get('response_format')}"), limit)
        async with self._budget.spending(usage):
            try:
                data = await self._transport.attempt("chat/completions", body, read, quick=quick)
            except Failure as failure:
                if failure.free:
                    usage.prompt_tokens = usage.decoded_tokens = 0
                if not failure.out_of_tokens:
                    raise
                data = _CUT_OFF
            if not (completion := Completion.read(data)):
                raise Refused("its answer is not a chat completion")
            # A provider that reports no usage still charges for it.
            estimate = limit if completion.cut_off else count_tokens(completion.content)
            usage.prompt_tokens = completion.tokens["prompt_tokens"] or usage.prompt_tokens
            usage.decoded_tokens = completion.tokens["decoded_tokens"] or estimate
        return replace(completion, tokens=completion.tokens | vars(usage))
