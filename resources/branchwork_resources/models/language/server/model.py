"""A language model behind a server, called from an event loop on a thread of its own."""

import asyncio
import math
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import dialects, families
from branchwork_resources.models.language.adapter_folder import read_adapter_config
from branchwork_resources.models.language.interface import LanguageModel, OnText, Reply, Request
from branchwork_resources.models.language.server import adapters, listing, probe
from branchwork_resources.models.language.server.completion import Completion, Stream
from branchwork_resources.models.language.server.transport import Missing, Refused, Transport, Unavailable, read_json
from branchwork_resources.models.language.spending import Budget, Usage
from branchwork_resources.progress import log
from branchwork_resources.settings import Settings

BYTES_PER_TOKEN, TEMPLATE_TOKENS = 3, 16
REASONING_TOKENS = 4096
"""A model that cannot be kept from reasoning gets this many tokens for it, on top of those for its answer."""
CORRECTIONS = 2
"""A reply that no grammar held to its form is sent back this many times."""
T = TypeVar("T")


class ServerModel(LanguageModel):
    """Opening it reads the server's list of models. The probe goes before the first request."""

    def __init__(self, settings: Settings, name: str | None, revision: str | None = None) -> None:
        self._settings, self._budget = settings, Budget()
        self.concurrency = settings.model_concurrency or 64
        self._slots = asyncio.Semaphore(self.concurrency)
        self._shared: dict[str | None, asyncio.Task[Any]] = {}
        self._reasons = self._reasons_unopened = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="model-client", daemon=True)
        self._thread.start()
        try:
            self._card, self.dialect = self._run(self._connect(name))
        except BaseException:
            self.close()
            raise
        self.name, self.backend = name or self._card["id"], self.dialect
        self.penalises_copying = self.dialect == "llamacpp"
        # A server does not report a commit, so this is what it does say of the weights behind the name.
        self.revision = revision or str(self._card.get("root") or self._card["id"])
        if settings.model_reasoning:
            self.revision += f", {settings.model_reasoning} reasoning"

    @cached_property
    def context_length(self) -> int | None:  # type: ignore[override]
        known = self._settings.model_context or listing.context_length(self._card)
        if not known and self.dialect == "ollama":
            return self._run(listing.ollama_context_length(self._transport, self._card["id"]))
        return known

    @property
    def gives_logprobs(self) -> bool:
        return self._run(self._once("logprobs", self._probe_logprobs)) is not None

    def submit(self, request: Request, on_text: OnText | None = None) -> Future[Reply]:
        room = self.context_length - self._prompt_tokens(request) if self.context_length else None
        return asyncio.run_coroutine_threadsafe(self._reply(request, on_text, room), self._loop)

    def count_tokens(self, text: str) -> int:
        return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)

    def exact_tokens(self, text: str) -> int | None:
        """The route stands beside /v1, where a gateway may not pass it on."""
        body = dialects.tokenize_body(text, self.dialect, self._card["id"])
        counted = self._run(self._transport.optional("../tokenize", body)) if body else None
        return len(counted["tokens"]) if isinstance(counted, dict) and "tokens" in counted else None

    def release(self, adapter: str) -> None:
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
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _connect(self, name: str | None) -> tuple[listing.Card, dialects.Dialect]:
        self._transport, chosen = Transport(self._settings, self.concurrency), self._settings.model_dialect
        card = await listing.find(self._transport, name)
        found = await listing.dialect(self._transport, card)
        return card, found if chosen == "auto" or found == "ollama" else chosen

    async def _disconnect(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._transport.close()

    async def _once(self, key: str | None, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Work that many requests wait for. If it fails, a later request tries it again."""
        if key not in self._shared:
            self._shared[key] = asyncio.create_task(work())
        try:
            return await asyncio.shield(self._shared[key])
        except BranchworkError:
            self._shared.pop(key, None)
            raise

    async def _served_name(self, adapter: str | None) -> str:
        if adapter is None:
            return self._card["id"]
        if adapter not in self._shared:
            read_adapter_config(adapter, self.name, self.revision)
        if self.dialect != "vllm":
            raise BranchworkError("Only vLLM can switch adapters; use it, or unset BRANCHWORK_MODEL_URL.")
        return await self._once(adapter, lambda: adapters.load(self._transport, adapter))

    async def _probe(self, like: Request) -> frozenset[str]:
        without = await probe.refusals(partial(self._complete, name=self._card["id"]), self.dialect, like)
        self._record(without)
        return without

    async def _probe_logprobs(self) -> frozenset[str] | None:
        without = await self._once(None, lambda: self._probe(Request(probe.QUESTION)))
        return await probe.for_logprobs(partial(self._complete, name=self._card["id"]), without)

    def _record(self, without: frozenset[str]) -> None:
        if new := dialects.losses(without) - set(self.dropped):
            self.dropped = sorted({*self.dropped, *new})
            log.warning("The model server does not take %s, so requests go without.", " or ".join(sorted(new)))

    async def _reply(self, request: Request, on_text: OnText | None, room: int | None) -> Reply:
        name = await self._served_name(request.adapter)
        without = await self._once(None, lambda: self._probe(request))
        if request.top_logprobs:
            without = await self._once("logprobs", self._probe_logprobs) or without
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
        return replace(reply, **vars(earlier))

    async def _negotiated(
        self, request: Request, without: frozenset[str], name: str, on_text: OnText | None, room: int | None
    ) -> Completion:
        """A provider that took the probe may still refuse a larger schema, or to count a stream's tokens."""
        parts = {"stream_options": on_text, "json_schema": request.form or request.schema}
        doubtful = [part for part, sent in parts.items() if sent and part not in without and self.dialect == "openai"]
        reasons, limit = self._reasons, request.sampling.max_tokens
        if reasons:
            limit += REASONING_TOKENS if room is None else max(0, min(REASONING_TOKENS, room - limit))
        roomy = replace(request, sampling=request.sampling.model_copy(update={"max_tokens": limit}))
        while True:
            try:
                completion = await self._complete(roomy, without, name, on_text)
                break
            except Refused:
                if not doubtful:
                    raise
                without |= {doubtful.pop(0)}
        self._record(without)
        if completion.cut_off and completion.reasoned and not reasons and not (on_text and completion.answer):
            return await self._negotiated(request, without, name, on_text, room)
        return completion

    async def _complete(
        self, request: Request, without: frozenset[str], name: str, on_text: OnText | None = None
    ) -> Completion:
        if self.dialect == "vllm" and "smollm3" in f"{self.name} {self._card.get('root')}".lower():
            request = replace(request, messages=families.without_preamble(request.messages))
        body = dialects.request_body(request, self.dialect, name, without)
        if self._settings.model_reasoning:
            body["reasoning_effort"] = self._settings.model_reasoning
        if on_text:
            body["stream"] = True
        if on_text and "stream_options" not in without:
            body["stream_options"] = {"include_usage": True}
        read = Stream(on_text, unopened=self._reasons_unopened).read if on_text else read_json
        sent = f"{body['messages']}{body.get('response_format')}"
        usage = Usage(self.count_tokens(sent), request.sampling.max_tokens)
        async with self._budget.spending(usage):
            try:
                completion = Completion.read(await self._transport.call("chat/completions", body, read))
            except (Refused, Unavailable, BranchworkError):
                usage.prompt_tokens = usage.decoded_tokens = 0
                raise
            if not completion:
                raise Refused("its answer is not a chat completion")
            usage.prompt_tokens = completion.tokens["prompt_tokens"] or usage.prompt_tokens
            usage.decoded_tokens = completion.tokens["decoded_tokens"] or self.count_tokens(completion.content)
        self._reasons |= completion.reasoned
        self._reasons_unopened |= completion.opened_by_template
        return completion

    def _prompt_tokens(self, request: Request) -> int:
        return sum(self.count_tokens(message["content"]) + TEMPLATE_TOKENS for message in request.messages)

    def _verified(self, request: Request, completion: Completion) -> Reply:
        text, tokens = completion.answer, completion.tokens
        if request.top_logprobs and (completion.cut_off or completion.finished):
            return Reply(text, top_logprobs=completion.top_logprobs, **tokens)
        if completion.cut_off:
            return Reply(text, "truncated", f"the reply was cut off at {tokens['decoded_tokens']} tokens", **tokens)
        if not completion.finished:
            return Reply(text, "error", f"the server ended the reply early ({completion.reason})", **tokens)
        text = dialects.reply_text(request, self.dialect, text)
        breach = request.breach(text)
        return Reply(text, "invalid" if breach else "ok", breach, **tokens)
