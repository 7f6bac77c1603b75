"""The state of one request while the decoder generates its reply."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future

import numpy as np
from numpy.typing import NDArray

from branchwork_resources.models.language.interface import AVOIDANCE, OnText, Reply, Request, Status
from branchwork_resources.models.language.sampler import Draw, Drawn, Sampler
from branchwork_resources.models.language.vocabulary import Vocabulary

LONG_SENTENCE, URGENCY = 48, 0.25
"""In a form, each token past this many makes the sentence's end likelier by this many nats.

A small model that is denied its comma or quotation mark can go on for hundreds of tokens. A gradual push ends the
sentence at the next place where it reads as ended, which a limit would not.
"""
TOP_LOGPROBS = 200
"""How many first tokens are listed for a request that asks for them."""


class Row:
    """One request that is being generated: its tokens so far, its grammar and its sampler.

    `tokens` is the prompt followed by the completion. Those that are not yet cached still have to go through the model.
    """

    def __init__(self, request: Request, vocabulary: Vocabulary, context_length: int, on_text: OnText | None) -> None:
        self.request, self.vocabulary, self.on_text = request, vocabulary, on_text
        self.future: Future[Reply] = Future()
        self.tokens = vocabulary.prompt(request.messages)
        self.prompt_length = len(self.tokens)
        self.limit = request.sampling.max_tokens
        self.cached_tokens: int | None = None
        self.reply: Reply | None = None
        self._matcher = vocabulary.matcher(request)
        self._sampler = Sampler(request.sampling, request.seed)
        self._avoided = dict.fromkeys(vocabulary.whole_words(request.sampling.avoid or ()), -AVOIDANCE)
        self._forced: list[bool] = []
        self._logprobs: list[float] = []
        self._top_logprobs: Sequence[tuple[str, float]] = ()
        self._streamed = self._sentence = 0
        self.confine(context_length, "context")
        if not self.reply:
            self._follow_grammar()

    def confine(self, room: int, name: str) -> None:
        """Limit the prompt and the reply together to `room` tokens. `name` says in an error what that limit is."""
        self.limit = min(self.limit, room - self.prompt_length)
        if not self.reply and len(self.tokens) >= room:
            self._finish("error", f"the prompt's {self.prompt_length} tokens fill the model's {name} of {room}")

    def list_likeliest(self, logits: NDArray[np.float32]) -> None:
        """End the row with its likeliest first tokens and their log-probabilities."""
        shifted = logits - logits.max()
        logprobs = shifted - np.log(np.exp(shifted).sum())
        tokens = np.argpartition(-logprobs, min(TOP_LOGPROBS, len(logprobs) - 1))[:TOP_LOGPROBS]
        tokens = tokens[np.argsort(-logprobs[tokens])].tolist()
        spelt = (self.vocabulary.trie.decode_bytes([token]).decode(errors="replace") for token in tokens)
        self._top_logprobs = list(zip(spelt, logprobs[tokens].tolist(), strict=True))
        self._append(tokens[0], self._top_logprobs[0][1])
        self._finish("ok")

    def choose(self, logits: NDArray[np.float32]) -> None:
        """Sample the next token from these logits, and append it."""
        if draw := self.next_draw():
            self.take(draw, draw.among(logits), lambda: logits)

    def next_draw(self) -> Draw | None:
        """Return the settings for sampling the next token, or None if the row has ended or its grammar has failed."""
        if self.reply:
            return None
        allowed = self._matcher.compute_bitmask() if self._matcher else None
        if self._matcher and self._matcher.is_error():
            self._follow_grammar()
            return None
        return self._sampler.draw(allowed, self.tokens, self._bias())

    def take(self, draw: Draw, drawn: Drawn, logits: Callable[[], NDArray[np.float32]]) -> None:
        """Append a sampled token and any that the grammar forces after it. `logits` is called only to sample again."""
        (token, logprob), allowed = drawn, draw.allowed
        matcher, after = self._matcher, self.tokens[-1]
        if allowed and matcher and (others := self.vocabulary.instead_of_space(token, allowed, matcher, after)):
            token, logprob = self._sampler.draw(others, self.tokens, self._bias()).among(logits())
        self._append(token, logprob)
        if token in self.vocabulary.ends:
            return self._finish("ok")
        if self._matcher:
            self._matcher.consume_token(token)
        self._follow_grammar()
        if self.on_text and not self.reply:
            self._stream(self._text().rstrip("\ufffd"))

    def _bias(self) -> dict[int, float]:
        """Return what to add to some tokens' scores, to avoid words and to end a sentence that has grown too long."""
        excess = self._sentence - LONG_SENTENCE
        return self._avoided | (dict.fromkeys(self.vocabulary.stops, URGENCY * excess) if excess > 0 else {})

    def _follow_grammar(self) -> None:
        """Append the tokens that the grammar forces, and finish the row if it is complete or has reached its limit."""
        if matcher := self._matcher:
            forced = matcher.compute_ff_tokens()[: self.limit - len(self._forced)]
            matcher.consume_tokens(forced)
            for token in forced:
                self._append(token, None)
            if matcher.is_error():
                return self._finish("error", f"the grammar failed: {matcher.get_error().splitlines()[0]}")
            if matcher.is_stopped():
                self._append(self.vocabulary.end, None)
                return self._finish("ok")
        if len(self._forced) >= self.limit:
            self._finish("truncated", f"the reply was cut off at {self.limit} tokens")

    def _append(self, token: int, logprob: float | None) -> None:
        """Add a token to the reply. A `logprob` of None means that the grammar forced the token."""
        self.tokens.append(token)
        if self.request.form:
            self._sentence = 0 if token in self.vocabulary.stops else self._sentence + 1
        self._forced.append(logprob is None)
        self._logprobs.append(logprob or 0.0)

    def _text(self) -> str:
        """Decode the reply so far, without special tokens."""
        said = [token for token in self.tokens[self.prompt_length :] if token not in self.vocabulary.ends]
        return self.vocabulary.tokenizer.decode(said, skip_special_tokens=True)

    def _stream(self, text: str) -> None:
        """Pass the listener whatever part of the text it has not yet been given."""
        if self.on_text and len(text) > self._streamed:
            self.on_text(text[self._streamed :])
            self._streamed = len(text)

    def _finish(self, status: Status, error: str | None = None) -> None:
        """Build the finished reply, and mark it invalid if it breaks the requested format."""
        text = self._text()
        self._stream(text)
        if status == "ok" and (error := self.request.breach(text)):
            status = "invalid"
        self.reply = Reply(
            text,
            status,
            error,
            prompt_tokens=self.prompt_length,
            cached_tokens=min(self.cached_tokens or 0, self.prompt_length),
            decoded_tokens=len(self._forced),
            forced_tokens=sum(self._forced),
            token_ids=self.tokens[self.prompt_length :],
            forced=self._forced,
            logprobs=self._logprobs,
            top_logprobs=self._top_logprobs,
        )
