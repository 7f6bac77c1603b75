"""A model's tokenizer, with the grammars compiled against it."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import llguidance
import llguidance.hf
from transformers import AutoTokenizer, GenerationConfig

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import families
from branchwork_resources.models.language.interface import Message, Request
from branchwork_resources.models.pretrained import Pretrained


class Vocabulary:
    """A model's tokenizer, which also turns chats into tokens and compiles grammars against them.

    Any token in `ends` finishes a reply. `end` is the one with which the chat template closes the model's turn.
    """

    def __init__(self, tokenizer: Any, ends: Sequence[int] = ()) -> None:
        if not tokenizer.chat_template:
            raise BranchworkError("The model has no chat template; choose an instruction-tuned model.")
        self.tokenizer = tokenizer
        self._words: dict[tuple[str, ...], list[int]] = {}
        self.size = len(tokenizer)
        known = [token for token in (tokenizer.eos_token_id, *ends) if token is not None and token < self.size]
        chat: list[Message] = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Goodbye."}]
        closing = self.encode(families.render(tokenizer, chat, invite=False).rpartition("Goodbye.")[2])
        self.end: int = next((token for token in closing if token in (*known, *self._control_tokens)), known[0])
        self.ends = list(dict.fromkeys([self.end, *known]))

    @classmethod
    def of(cls, model: Pretrained) -> Self:
        """Load a model's tokenizer and its end tokens."""
        try:
            tokenizer = AutoTokenizer.from_pretrained(model.folder, clean_up_tokenization_spaces=False)
        except (OSError, ValueError):
            raise families.not_a_language_model(model) from None
        ends: int | list[int] = []
        with suppress(OSError):
            ends = GenerationConfig.from_pretrained(model.folder).eos_token_id or []
        return cls(tokenizer, [ends] if isinstance(ends, int) else ends)

    @cached_property
    def trie(self) -> llguidance.LLTokenizer:
        """The tokenizer in the form that llguidance needs."""
        return llguidance.hf.from_tokenizer(self.tokenizer, eos_token=self.ends)

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def whole_words(self, words: tuple[str, ...]) -> list[int]:
        """Return the token of each of these words that is a single token after a space.

        Longer words are left out, since their tokens are parts of other words too.
        """
        if words not in self._words:
            self._words[words] = [tokens[0] for word in words if len(tokens := self.encode(f" {word}")) == 1]
        return self._words[words]

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        """Return a chat's tokens. A control token that is spelt out inside a message is treated as plain text."""
        inert = [message | {"content": self._escape_control_tokens(message["content"])} for message in messages]
        return self.encode(families.render(self.tokenizer, inert))

    def _escape_control_tokens(self, content: str) -> str:
        """Put a space into each control token that a text spells out, so that it is read as plain text."""
        for token in self._control_tokens.values():
            content = content.replace(token, f"{token[0]} {token[1:]}")
        return content

    @cached_property
    def _control_tokens(self) -> dict[int, str]:
        """The text of each special token, such as the end-of-turn mark, by its ID."""
        return {index: token.content for index, token in self.tokenizer.added_tokens_decoder.items() if token.special}

    def matcher(self, request: Request) -> llguidance.LLMatcher | None:
        """Return an llguidance matcher that enforces a request's form or schema, or None if it has neither."""
        if request.form:
            grammar = llguidance.LLMatcher.grammar_from_regex(request.form.pattern.regex)
        elif request.schema:
            # Fixed separators: a model that is free to choose its whitespace can loop on it for ever.
            layout: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
            grammar = llguidance.LLMatcher.grammar_from_json_schema(json.dumps(request.schema), overrides=layout)
        else:
            return None
        return llguidance.LLMatcher(self.trie, grammar, log_level=0)

    def instead_of_space(self, token: int, allowed: bytes, matcher: llguidance.LLMatcher, after: int) -> bytes | None:
        """Return the mask of tokens to sample from again if `token` is a misplaced lone space, or else None.

        A space is misplaced if it starts prose, or if only an ASCII letter can follow it. A model writes a lone space
        before a number, never before a word. Having drawn one at a menu of words, it would spell the word out from
        probabilities that mean nothing.
        """
        if self.trie.decode_bytes([token]) != b" ":
            return None
        words, line_end = self.encode(" Any words"), [token, *self.encode("\n")]
        # After a sentence, a lone space is a try at ending the line.
        goes_on = after in self.stops and matcher.validate_tokens(line_end) < len(line_end)
        opens = goes_on or self.trie.decode_bytes([after]).endswith(b":")
        starts_prose = opens and matcher.validate_tokens(words) == len(words)
        if not starts_prose and any(matcher.validate_tokens([token, t]) == 2 for t in self._non_letters):
            return None
        others = bytearray(allowed)
        others[token // 8] &= ~(1 << token % 8)
        return bytes(others) if any(others) else None

    def _tokens_where(self, wanted: Callable[[bytes], bool]) -> frozenset[int]:
        """Return the IDs of the tokens whose bytes pass a test."""
        return frozenset(token for token in range(self.size) if wanted(self.trie.decode_bytes([token])))

    @cached_property
    def _non_letters(self) -> frozenset[int]:
        """The tokens of one byte that is not an ASCII letter."""
        return self._tokens_where(lambda piece: len(piece) == 1 and not piece.isalpha())

    @cached_property
    def stops(self) -> frozenset[int]:
        """The tokens that end a sentence or a line."""
        return self._tokens_where(lambda piece: piece.rstrip(b'"')[-1:] in (b".", b"!", b"?", b"\n"))

    def replay(self, request: Request, text: str) -> tuple[list[int], list[bool]]:
        """Return a finished reply's tokens, with the end token, and for each whether the grammar forced it.

        This serves any model's reply, whichever tokenizer wrote it. Past a breach of the grammar nothing is forced.
        """
        tokens = [*self.encode(text), self.end]
        matcher = self.matcher(request)
        forced = [False] * len(tokens)
        for index, token in enumerate(tokens if matcher else ()):
            assert matcher
            if matcher.is_stopped():
                forced[index] = token == self.end
                break
            forced[index] = matcher.compute_ff_tokens()[:1] == [token]
            if not matcher.consume_token(token):
                break
        return tokens, forced
