"""The interface of a language model, with its requests, sampling settings and replies."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypedDict, TypeVar

import pydantic

from branchwork_resources.batches.files import Spec
from branchwork_resources.models.language.form import Form

Status = Literal["ok", "truncated", "invalid", "error"]
OnText = Callable[[str], None]
T = TypeVar("T")
AVOIDANCE = 8.0
"""The nats by which an avoided word is lowered. A sentence that needs the word can still have it."""


class Message(TypedDict):
    role: str
    content: str


class Sampling(Spec):
    """The settings by which a reply's tokens are sampled.

    `copy_penalty` makes tokens less likely if they would extend a phrase that is already in the prompt or the reply,
    and `avoid` makes the listed words less likely.

    The embedded back end and llama.cpp apply these two. Other servers go without, and list them in `dropped`.
    """

    temperature: float = pydantic.Field(default=0.8, ge=0, le=2)
    top_p: float = pydantic.Field(default=0.95, gt=0, le=1)
    max_tokens: int = pydantic.Field(default=8000, gt=0)
    copy_penalty: float = pydantic.Field(default=0, ge=0)
    avoid: tuple[str, ...] | None = pydantic.Field(default=None, max_length=300, exclude_if=lambda words: words is None)


@dataclass(frozen=True)
class Request:
    """A chat prompt, with an optional form or JSON schema that the reply must follow.

    `adapter` is the folder of a PEFT LoRA adapter. With `top_logprobs`, the reply is one token long and lists the
    likeliest first tokens.
    """

    messages: Sequence[Message]
    sampling: Sampling = field(default_factory=Sampling)
    form: Form | None = None
    schema: dict[str, Any] | None = None
    seed: int = 0
    adapter: str | None = None
    top_logprobs: bool = False

    @property
    def grammar(self) -> str | dict[str, Any] | None:
        """The regular expression or the JSON schema that the reply is held to, if there is one."""
        return self.form.pattern.regex if self.form else self.schema

    def breach(self, text: str) -> str | None:
        """Return a sentence that says that a reply breaks the form or schema, or None if it does not."""
        if self.form and not self.form.admits(text):
            return "the reply does not follow its grammar"
        if self.schema:
            import jsonschema_rs

            try:
                jsonschema_rs.validate(self.schema, json.loads(text))
            except ValueError:
                return "the reply does not follow its JSON schema"
        return None


@dataclass(frozen=True)
class Reply:
    """A model's reply. It is whole and verified only if its status is `ok`; otherwise `error` says what is wrong.

    `decoded_tokens` counts the whole completion, `forced_tokens` the part of it that the grammar left no choice in,
    and `cached_tokens` the part of the prompt that a prefix cache served. Only the embedded back end fills
    `token_ids`, `forced` and `logprobs` (at the sampling temperature, before the grammar and any penalty).
    `top_logprobs` pairs the text of each likely first token with its log-probability, if the request asked for that.
    """

    text: str
    status: Status = "ok"
    error: str | None = None
    prompt_tokens: int = 0
    cached_tokens: int = 0
    decoded_tokens: int = 0
    forced_tokens: int = 0
    token_ids: Sequence[int] = ()
    forced: Sequence[bool] = ()
    logprobs: Sequence[float] = ()
    top_logprobs: Sequence[tuple[str, float]] = ()

    @property
    def ok(self) -> bool:
        """Whether the reply is complete and valid."""
        return self.status == "ok"


def results_of(futures: Sequence[Future[T]]) -> list[T]:
    """Wait for the futures and return their results in order. If one fails, the others are cancelled."""
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


class LanguageModel(ABC):
    """A model that takes requests from any thread and works on many at once.

    A fault in one request comes back as its reply's status. A fault that would spoil every request (a wrong key,
    a server that stays down, a missing or mismatched adapter) is raised as a BranchworkError.
    """

    name: str
    revision: str
    backend: str
    context_length: int | None
    concurrency: int
    dropped: Sequence[str] = ()
    """What a server turned out not to take, such as `seed` or `json_schema`. It is known after the first reply."""

    @property
    def gives_logprobs(self) -> bool:
        """Whether a request may ask for `top_logprobs`."""
        return True

    @abstractmethod
    def submit(self, request: Request, on_text: OnText | None = None) -> Future[Reply]:
        """Queue a request. `on_text` gets each new piece of text, on another thread. Cancelling the future stops it."""

    @abstractmethod
    def count_tokens(self, text: str) -> int:
        """Count a text's tokens. The count is exact in process, and for a server it is an estimate that errs high."""

    def exact_tokens(self, text: str) -> int | None:
        """Count a text's tokens with the model's own tokenizer, or return None if a server does not offer that."""
        return self.count_tokens(text)

    def release(self, adapter: str) -> None:  # noqa: B027
        """Unload an adapter whose folder is about to be deleted."""

    @abstractmethod
    def close(self) -> None:
        """Stop work and free the model."""

    def complete(self, requests: Iterable[Request]) -> list[Reply]:
        """Send all the requests at once, wait for them, and return their replies in order."""
        return results_of([self.submit(request) for request in requests])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
