"""A language model behind a server, called from an event loop on a thread of its own."""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Coroutine, Hashable, Set
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import dialects
from branchwork_resources.models.language.adapter_folder import read_adapter_config
from branchwork_resources.models.language.interface import LanguageModel, OnText, Reply, Request
from branchwork_resources.models.language.server import adapters, identity, listing, probe
from branchwork_resources.models.language.server.chat import Chat, count_tokens
from branchwork_resources.models.language.server.completion import Completion
from branchwork_resources.models.language.server.throttle import Throttle
from branchwork_resources.models.language.server.transport import (
    Missing,
    Refused,
    Transport,
    Unavailable,
    not_answering,
)
from branchwork_resources.models.language.spending import Usage
from branchwork_resources.models.revisions import served_revision
from branchwork_resources.progress import log
from branchwork_resources.settings import Settings

SLOTS, VLLM_SLOTS = 64, 256
"""Requests at once, by default. With fewer, vLLM would leave a large GPU mostly idle."""
TEMPLATE_TOKENS = 16
REASONING_TOKENS = 4096
"""A model that cannot be kept from reasoning gets this many tokens for it, on top of those for its answer."""
CORRECTIONS = 2
"""If a reply breaks its form and no grammar was enforced, the model is asked to correct it this many times."""
RECHECK_SECONDS = 30
"""How often vLLM and llama.cpp are asked which weights they have. A broken connection has them asked at once."""
T = TypeVar("T")


class ServerModel(LanguageModel):
    """A model on an OpenAI-compatible server.

    Opening it reads the server's list of models. Before the first request, a probe finds out what the server takes.
    """

    def __init__(self, settings: Settings, name: str | None, revision: str | None = None) -> None:
        self._settings, self._given_revision = settings, revision
        self._shared: dict[Hashable, asyncio.Task[Any]] = {}
        self._smallest_refused: dict[str, float] = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="model-client", daemon=True)
        self._thread.start()
        try:
            self._run(self._connect(name))
        except BaseException:
            self.close()
            raise
        self.name, self.backend = name or self._card["id"], self.dialect

    @cached_property
    def revision(self) -> str:  # type: ignore[override]
        """The revision that was given, or else the server's name for the model, with a fingerprint of its weights.

        A provider may point a name at a newer model, and says so only in its answers, so it is sent a tiny request.
        """
        name, weights = str(self._card.get("root") or self._card["id"]), self._weights
        if self.dialect == "openai":
            answering = self._run(self._once(("alias",), self._answering_model))
            weights = None if answering in (name, self._card["id"]) else answering
        return served_revision(self._given_revision or name, weights, self._settings.model_reasoning)

    @cached_property
    def context_length(self) -> int | None:  # type: ignore[override]
        """The most tokens that a prompt and its reply may hold together, or None if that is unknown."""
        known = self._settings.model_context or listing.context_length(self._card)
        if not known and self.dialect == "ollama":
            return self._run(listing.ollama_context_length(self._transport, self._card["id"]))
        return known

    @property
    def gives_logprobs(self) -> bool:
        """Whether the server returns the probabilities of tokens, found out by a trial request."""
        return self._run(self._once(("logprobs",), self._probe_logprobs)) is not None

    def submit(self, request: Request, on_text: OnText | None = None) -> Future[Reply]:
        """Send a request to the server, and return the future of its reply."""
        room = self.context_length - self._prompt_tokens(request) if self.context_length else None
        return asyncio.run_coroutine_threadsafe(self._reply(request, on_text, room), self._loop)

    def count_tokens(self, text: str) -> int:
        """Estimate a text's tokens from its length in bytes, erring high, without asking the server."""
        return count_tokens(text)

    def exact_tokens(self, text: str) -> int | None:
        """Count a text's tokens with the server's own tokenizer, or return None if it cannot be reached."""
        body = dialects.tokenize_body(text, self.dialect, self._card["id"])
        counted = self._run(self._transport.optional("../tokenize", body)) if body else None
        return len(counted["tokens"]) if isinstance(counted, dict) and "tokens" in counted else None

    def release(self, adapter: str) -> None:
        """Unload an adapter from the server, if this client loaded it."""
        loading = self._shared.pop(adapter, None)
        if loading and loading.done() and not loading.exception():
            self._run(adapters.unload(self._transport, loading.result()))

    def close(self) -> None:
        if not self._loop.is_closed():
            self._run(self._disconnect())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine on this model's event loop, and wait for its result."""
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _connect(self, name: str | None) -> None:
        """Find the model on the server, and learn the server's kind and which weights it has."""
        self._transport, chosen = Transport(self._settings), self._settings.model_dialect
        self._card = await listing.find(self._transport, name)
        found = await listing.dialect(self._transport, self._card)
        self.dialect: dialects.Dialect = found if chosen == "auto" or found == "ollama" else chosen
        self.concurrency = self._settings.model_concurrency or (VLLM_SLOTS if self.dialect == "vllm" else SLOTS)
        self._slots, self._transport.throttle = asyncio.Semaphore(self.concurrency), Throttle(self.concurrency)
        self._chat = Chat(self._transport, self._settings, self._card, self.dialect)
        self._weights = await identity.fingerprint(self._transport, self._card, self.dialect)
        self._checked = time.monotonic(), self._transport.interruptions
        if missing := self._card.pop("unlisted", None):
            if not (answering := await self._once(("alias",), self._answering_model)):
                raise missing
            self._card["root"] = answering
            log.info("The model server does not list %s, and answers for it with %s.", name, answering)

    async def _answering_model(self) -> str | None:
        """Send a tiny request, and return the name of the model that answers it, or None if it is refused."""
        try:
            return (await self._chat.complete(probe.SIMPLEST, frozenset(dialects.OPTIONAL))).model or self._card["id"]
        except Refused:
            return None
        except Unavailable as error:
            raise not_answering(error) from None

    async def _require_same_weights(self) -> None:
        """Raise an error if the model's weights on vLLM, llama.cpp or Ollama have changed since it was opened.

        Ollama is asked after every reply, because it swaps weights with no restart that would break a connection.
        """
        at, interruptions = self._checked
        due = time.monotonic() - at > RECHECK_SECONDS or interruptions != self._transport.interruptions
        if self.dialect == "ollama" or (due and self.dialect != "openai"):
            await self._once(("weights",), self._compare_weights)

    async def _compare_weights(self) -> None:
        """Fail if the server's weights for this model have changed since the client connected."""
        checked = time.monotonic(), self._transport.interruptions
        # Ollama's entry says nothing of its weights, and listing models would wait behind the chat requests.
        card = self._card if self.dialect == "ollama" else await listing.find(self._transport, self._card["id"])
        weights = await identity.fingerprint(self._transport, card, self.dialect)
        before, now = (self._card.get("root"), self._weights), (card.get("root"), weights)
        if any(old and new and old != new for old, new in zip(before, now, strict=True)):
            raise BranchworkError(
                f"The server's weights for {self.name} changed during the run; put the earlier ones back, or run again."
            )
        self._checked = checked
        del self._shared["weights",]

    async def _disconnect(self) -> None:
        """Cancel the requests under way, and close the HTTP session."""
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._transport.close()

    async def _once(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run `work` once for each key, and give every caller its result. After a failure, the next caller retries."""
        if key not in self._shared:
            self._shared[key] = asyncio.create_task(work())
        try:
            return await asyncio.shield(self._shared[key])
        except BranchworkError:
            self._shared.pop(key, None)
            raise

    async def _served_name(self, adapter: str | None) -> str:
        """Return the name by which to request the base model or an adapter, loading the adapter if need be."""
        if adapter is None:
            return self._card["id"]
        if self.dialect != "vllm":
            raise BranchworkError("Only vLLM can switch adapters; use it, or unset BRANCHWORK_MODEL_URL.")
        if adapter not in self._shared:
            read_adapter_config(adapter, self.name, self.revision)
        return await self._once(adapter, lambda: adapters.load(self._transport, adapter))

    async def _probe(self, like: Request) -> frozenset[str]:
        """Find out which optional parts of a request the server does not accept, and record them."""
        without = await probe.refusals(self._chat.complete, self.dialect, like)
        self._record_dropped(without)
        return without

    async def _probe_logprobs(self) -> frozenset[str] | None:
        """Return what a request for log-probabilities must leave out, or None if the server gives none."""
        without = await self._once(None, lambda: self._probe(probe.SIMPLEST))
        return await probe.for_logprobs(self._chat.complete, without)

    def _record_dropped(self, without: Set[str]) -> None:
        """Note which parts of a request the server does not accept, and warn once about each."""
        if new := dialects.losses(without) - set(self.dropped):
            self.dropped = sorted({*self.dropped, *new})
            log.warning("The model server does not take %s, so requests go without.", " or ".join(sorted(new)))

    async def _reply(self, request: Request, on_text: OnText | None, room: int | None) -> Reply:
        """Answer one request, asking the model to correct a reply that breaks its form. `room` is the free context."""
        name = await self._served_name(request.adapter)
        without = await self._once(None, lambda: self._probe(request))
        self._record_dropped(dialects.unapplied(request.sampling, self.dialect))
        if request.top_logprobs:
            for_logprobs = await self._once(("logprobs",), self._probe_logprobs)
            without = for_logprobs or without
        if self.dialect == "ollama" and room is not None and room <= 0:
            # Ollama would cut the prompt short and say nothing.
            return Reply("", "error", "the prompt may not fit Ollama's context; raise OLLAMA_CONTEXT_LENGTH")
        correctable = not on_text and dialects.grammar(self.dialect, without) != "grammar"
        asked, earlier = request, Usage()
        async with self._slots:
            for _ in range(1 + CORRECTIONS * correctable):
                try:
                    completion = await self._negotiated(asked, without, name, on_text, room)
                except Missing as error:
                    raise BranchworkError(f"The model has gone from its server ({error}); check its models.") from None
                except Unavailable as error:
                    return Reply("", "error", f"the server failed on every attempt ({error})", **vars(earlier))
                except Refused as error:
                    return Reply("", "error", f"the server refused the request ({error})", **vars(earlier))
                reply = self._verified(request, completion)
                earlier += Usage(reply.prompt_tokens, reply.decoded_tokens)
                if reply.status != "invalid":
                    break
                asked = dialects.correction(request, reply.text)
        await self._require_same_weights()
        return replace(reply, **vars(earlier))

    async def _negotiated(
        self, request: Request, without: frozenset[str], name: str, on_text: OnText | None, room: int | None
    ) -> Completion:
        """Send a request, and send it again without any part that is refused, or with more tokens for reasoning.

        A provider that took the probe may still refuse a larger schema, or to count a stream's tokens. From then on,
        no schema as large is sent, and no stream is counted.
        """
        sizes = self._doubtful_parts(request, on_text)
        without |= {part for part, size in sizes.items() if size >= self._smallest_refused.get(part, math.inf)}
        doubtful, refused = [part for part in sizes if part not in without], None
        reasons, limit = self._chat.reasons, request.sampling.max_tokens
        if reasons:
            limit += REASONING_TOKENS if room is None else max(0, min(REASONING_TOKENS, room - limit))
        roomy = replace(request, sampling=request.sampling.model_copy(update={"max_tokens": limit}))
        while True:
            try:
                completion = await self._chat.complete(roomy, without, name, on_text)
                break
            except Refused:
                if not doubtful:
                    raise
                without |= {refused := doubtful.pop(0)}
        if refused:
            self._smallest_refused[refused] = min(sizes[refused], self._smallest_refused.get(refused, math.inf))
        self._record_dropped(without)
        if completion.cut_off and completion.reasoned and not reasons and not (on_text and completion.answer):
            return await self._negotiated(request, without, name, on_text, room)
        return completion

    def _doubtful_parts(self, request: Request, on_text: OnText | None) -> dict[str, int]:
        """Return the size of each part of this request that a provider may refuse although it took the probe."""
        if self.dialect != "openai":
            return {}
        schema = request.form.json_schema() if request.form else request.schema
        return ({"stream_options": 0} if on_text else {}) | ({"json_schema": len(str(schema))} if schema else {})

    def _prompt_tokens(self, request: Request) -> int:
        """Estimate the tokens of a request's prompt, including those of the chat template."""
        return sum(self.count_tokens(message["content"]) + TEMPLATE_TOKENS for message in request.messages)

    def _verified(self, request: Request, completion: Completion) -> Reply:
        """Turn a completion into a `Reply`, whose status says whether it was cut off or broke its form."""
        text, tokens = completion.answer, completion.tokens
        if request.top_logprobs and (completion.cut_off or completion.finished):
            return Reply(text, top_logprobs=completion.top_logprobs, **tokens)
        if completion.cut_off:
            return Reply(text, "truncated", f"the reply was cut off at {tokens['decoded_tokens']} tokens", **tokens)
        if not completion.finished:
            return Reply(text, "error", f"the server ended the reply early ({completion.reason})", **tokens)
        text = dialects.reply_text(request, text)
        breach = request.breach(text)
        return Reply(text, "invalid" if breach else "ok", breach, **tokens)
