"""Builds requests and reads replies for each kind (dialect) of OpenAI-compatible server."""

import json
from collections.abc import Set
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from branchwork_resources.models.language import families
from branchwork_resources.models.language.interface import AVOIDANCE, Message, Request, Sampling

Dialect = Literal["vllm", "llamacpp", "ollama", "openai"]
OPTIONAL = (
    "max_tokens",
    "max_completion_tokens",
    "system",
    "temperature",
    "top_p",
    "seed",
    "chat_template_kwargs",
    "reasoning_effort",
    "grammar",
    "json_schema",
)
"""What a request can do without. `grammar` is the engine's own kind, for which `json_schema` stands in.

`max_tokens` goes first because servers that do not know `max_completion_tokens` ignore it, and those that want it
say so.
"""
MANY_LOGPROBS, FEW_LOGPROBS = 20, 5
"""OpenAI, vLLM and Ollama list at most 20 tokens. Some providers list only 5."""


def losses(without: Set[str]) -> set[str]:
    """Return those of the omitted parts of a request whose absence can change the reply."""
    return set(without) - {"max_tokens", "stream_options", "many_logprobs"}


def unapplied(sampling: Sampling, dialect: Dialect) -> set[str]:
    """Return the sampling settings in use that this kind of server has no parameter for."""
    return set() if dialect == "llamacpp" else {name for name in ("copy_penalty", "avoid") if getattr(sampling, name)}


def grammar(dialect: Dialect, without: Set[str]) -> str | None:
    """Return how a server enforces a reply's form: by `grammar`, by `json_schema`, or None for neither."""
    kinds = ["grammar", "json_schema"] if dialect in ("vllm", "llamacpp") else ["json_schema"]
    return next((kind for kind in kinds if kind not in without), None)


def request_body(request: Request, dialect: Dialect, model: str, without: Set[str] = frozenset()) -> dict[str, Any]:
    """Return the JSON body of a chat request for this kind of server, leaving out the parts in `without`."""
    sampling, held_by = request.sampling, grammar(dialect, without)
    body: dict[str, Any] = {
        "model": model,
        "messages": list(request.messages),
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "seed": request.seed,
        "max_completion_tokens" if "max_tokens" in without else "max_tokens": sampling.max_tokens,
    }
    if dialect in ("vllm", "llamacpp"):
        body["chat_template_kwargs"] = families.TEMPLATE_OPTIONS
    if request.top_logprobs:
        body |= {"logprobs": True, "top_logprobs": FEW_LOGPROBS if "many_logprobs" in without else MANY_LOGPROBS}
    if dialect == "ollama":
        body["reasoning_effort"] = "none"
    if dialect == "llamacpp":
        # Its defaults add top-k and min-p, which the recorded sampling settings do not have.
        body |= {"top_k": 0, "min_p": 0, "dry_multiplier": sampling.copy_penalty, "dry_allowed_length": 3}
        body |= {"logit_bias": [[f" {word}", -AVOIDANCE] for word in sampling.avoid]} if sampling.avoid else {}
    if request.form and held_by == "grammar" and dialect == "vllm":
        body["structured_outputs"] = {"regex": request.form.pattern.regex}
    elif request.form and held_by == "grammar":
        body["grammar"] = request.form.gbnf()
    elif (request.form or request.schema) and "json_schema" in without:
        *earlier, last = request.messages
        body["messages"] = [*earlier, last | {"content": f"{last['content']}\n\n{_in_words(request)}"}]
    elif schema := request.form.json_schema() if request.form else request.schema:
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "schema": schema, "strict": True},
        }
    if "system" in without:
        body["messages"] = families.without_system_turn(body["messages"])
    return {key: value for key, value in body.items() if key not in without}


def _in_words(request: Request) -> str:
    """Return the instruction that describes a request's form or schema, for a server that cannot enforce it."""
    if request.form:
        return f"Reply in exactly these lines:\n{request.form.in_words()}"
    return f"Reply with only JSON that follows this schema:\n{json.dumps(request.schema)}"


def correction(request: Request, text: str) -> Request:
    """Return a follow-up request that asks the model to correct a reply that broke its form or schema."""
    faults = "\n".join(request.form.faults(text)) if request.form else _in_words(request)
    more: list[Message] = [
        {"role": "assistant", "content": text or "..."},
        {"role": "user", "content": f"That reply cannot be used. Give it again, whole.\n{faults}"},
    ]
    return replace(request, messages=[*request.messages, *more])


def tokenize_body(text: str, dialect: Dialect, model: str) -> dict[str, Any] | None:
    """Return the body of a request to tokenize a text, or None if this kind of server cannot do that."""
    if dialect == "vllm":
        return {"model": model, "prompt": text, "add_special_tokens": False}
    return {"content": text} if dialect == "llamacpp" else None


def reply_text(request: Request, content: str) -> str:
    """Return a reply as the lines of its form or as bare JSON, without whatever the server put around it."""
    form = request.form
    if not (form or request.schema) or (form and form.admits(content)):
        return content
    found = _json_in(content)
    if not form:
        return content if found is None or not request.breach(content) else json.dumps(found, ensure_ascii=False)
    if isinstance(found, dict) and found:
        content = "".join(f"{label}: {' '.join(str(value).split())}\n" for label, value in found.items())
    return form.fitted(content) or content


def _json_in(content: str) -> Any:
    """Return the first JSON object or array that starts a line, as one does inside a code fence, or None."""
    lines = content.splitlines(keepends=True)
    for index in [index for index, line in enumerate(lines) if line.lstrip().startswith(("{", "["))][:3]:
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder(strict=False).raw_decode("".join(lines[index:]).lstrip())[0]
    return None
