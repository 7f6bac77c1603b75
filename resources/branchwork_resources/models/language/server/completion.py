"""Reading a chat completion, whole or streamed, and leaving out the model's reasoning."""

import json
import re
from dataclasses import dataclass
from typing import Any

import aiohttp

from branchwork_resources.models.language.interface import OnText
from branchwork_resources.models.language.server.transport import Failure, read_json, without_error

_FINISHED = {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed", "none", ""}
_CUT_OFF = {"length", "max_tokens", "model_length"}
_MARKS = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning", "seed:think")},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
    "<|channel>thought": "<channel|>",
}
"""How models open and close their reasoning."""
_CLOSING = re.compile("|".join(map(re.escape, _MARKS.values())))


def without_reasoning(content: str) -> str:
    """Remove a model's reasoning, such as a `<think>` block, from its reply.

    Reasoning that was cut off leaves an empty reply. The opening mark is missing if the chat template wrote it.
    """
    if closing := _CLOSING.search(content):
        return without_reasoning(content[closing.end() :].lstrip())
    return "" if content.lstrip().startswith(tuple(_MARKS)) else content


@dataclass(frozen=True)
class Completion:
    """One reply from a server. `content` is all that the model wrote, and `reason` is why it stopped.

    `reasoned` is true if the model reasoned first, even where the server did not show the reasoning.
    """

    content: str
    reason: str
    reasoned: bool
    tokens: dict[str, Any]
    top_logprobs: list[tuple[str, float]]
    model: str | None

    @classmethod
    def read(cls, data: Any) -> "Completion | None":
        """Parse the JSON of a chat completion, or return None if it is not one."""
        try:
            choice, usage = data["choices"][0], data.get("usage") or {}
            message, content = choice["message"], _text(choice["message"].get("content"))
            apart = message.get("reasoning") or message.get("reasoning_content")
            counted = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
            prompt, decoded = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
            tokens = {
                "prompt_tokens": prompt,
                "cached_tokens": int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0),
                # Gemini counts its reasoning, which is paid for, only in the total.
                "decoded_tokens": max(decoded, int(usage.get("total_tokens") or 0) - prompt),
            }
        except (KeyError, IndexError, TypeError, AttributeError, ValueError):
            return None
        reason = str(choice.get("finish_reason")).lower()
        unseen = tokens["decoded_tokens"] > decoded or (reason in _CUT_OFF and not content)
        reasoned = bool(apart or counted or unseen or without_reasoning(content) != content)
        return cls(content, reason, reasoned, tokens, [] if reasoned else _top_logprobs(choice), data.get("model"))

    @property
    def answer(self) -> str:
        """The reply's text without the model's reasoning."""
        return without_reasoning(self.content)

    @property
    def opened_by_template(self) -> bool:
        """Whether the reply has reasoning with no opening mark, because the chat template wrote that mark."""
        return self.answer != self.content and not self.content.lstrip().startswith(tuple(_MARKS))

    @property
    def finished(self) -> bool:
        """Whether the model ended the reply by itself."""
        return self.reason in _FINISHED

    @property
    def cut_off(self) -> bool:
        """Whether a limit on tokens ended the reply."""
        return self.reason in _CUT_OFF


def _top_logprobs(choice: dict[str, Any]) -> list[tuple[str, float]]:
    """Return the likeliest first tokens, or none if the server did not list them as OpenAI does."""
    try:
        listed = choice["logprobs"]["content"][0]["top_logprobs"]
        return [(str(entry["token"]), float(entry["logprob"])) for entry in listed if entry["logprob"] is not None]
    except (KeyError, IndexError, TypeError, ValueError):
        return []


def _text(content: Any) -> str:
    """Return a message's text. Its content may be a list of parts, with reasoning in parts of another type."""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content if part.get("type") == "text")
    return (content or "").encode(errors="replace").decode()


class Stream:
    """Reads a streamed reply and passes each piece of the answer to `on_text`, once, leaving out the reasoning.

    With `unopened`, everything before a closing mark is taken to be reasoning.
    """

    def __init__(self, on_text: OnText, *, unopened: bool) -> None:
        self._on_text, self._unopened = on_text, unopened
        self._content, self._passed = "", False

    async def read(self, response: aiohttp.ClientResponse) -> Any:
        """Read the response to its end, and return it in the form of an unstreamed completion."""
        self._content = ""
        data = await (read_json(response) if response.content_type == "application/json" else self._events(response))
        if not self._passed and (whole := Completion.read(data)) and whole.answer:
            self._on_text(whole.answer)
        return data

    async def _events(self, response: aiohttp.ClientResponse) -> Any:
        """Read server-sent events. If the stream breaks after text was passed on, return what has arrived."""
        reason, usage, reasoned = None, None, False
        try:
            async for line in response.content:
                if not line.startswith(b"data:"):
                    continue
                if line[5:].strip() == b"[DONE]":
                    reason = reason or "stop"
                    break
                chunk = without_error(json.loads(line[5:]))
                usage = chunk.get("usage") or usage
                for choice in chunk.get("choices") or ():
                    delta, reason = choice.get("delta") or {}, choice.get("finish_reason") or reason
                    reasoned |= bool(delta.get("reasoning") or delta.get("reasoning_content"))
                    self._add(_text(delta.get("content")))
        except (TimeoutError, aiohttp.ClientError, ValueError, Failure):
            if not self._passed:
                raise
        message = {"content": self._content, "reasoning": reasoned}
        return {"choices": [{"message": message, "finish_reason": reason or "the stream broke off"}], "usage": usage}

    def _add(self, piece: str) -> None:
        """Add a piece of the reply, and pass it on unless it may still turn out to be reasoning."""
        self._content += piece
        if not self._passed:
            piece = without_reasoning(self._content)
            undecided = any(mark.startswith(piece.lstrip()) for mark in _MARKS)
            if undecided or (self._unopened and piece == self._content):
                return
        if piece:
            self._passed = True
            self._on_text(piece)
