"""A language model that answers short questions about text, with a probability for each possible answer."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Literal, Self

from cachetools import LRUCache

from branchwork_resources.digest import digest
from branchwork_resources.models.judge_tasks import Tasks
from branchwork_resources.models.language import Field, Form, LanguageModel, Message, Reply, Request, Sampling
from branchwork_resources.models.language.interface import results_of
from branchwork_resources.models.language.pattern import chars, one_of, optional, repeat, sequence
from branchwork_resources.models.language.spending import Usage
from branchwork_resources.models.replies import Answer, ReplyCache

REMEMBERED = 20_000
"""This many recent replies are kept in memory, whether or not there is a cache on disk."""
SAVED_SECONDS = 1.0
"""While questions keep coming, their answers are saved this often, since a commit takes longer than an answer."""
LEAST_PROBABILITY = 1e-12
"""No answer gets less than this, so that callers can always take a logarithm."""
_FIRST_TOKEN = Sampling(temperature=1, top_p=1, max_tokens=1)
_FEW_WORDS = Sampling(temperature=0, max_tokens=120)
_PERCENTAGE = sequence(repeat(chars("0-9"), 1, 3), optional("%"))


@dataclass(frozen=True)
class Question:
    """A question about a text, whose `answers` are short labels that start differently, such as Yes and No.

    `instructions` is the system message. The user message is `context` and then `question`, so that questions about
    one context share a cached prefix. Nothing is added, so say how to answer: "... Answer Yes or No."
    """

    context: str
    question: str
    answers: tuple[str, ...] = ("Yes", "No")
    instructions: str = ""

    def __post_init__(self) -> None:
        if len({_bare(answer) for answer in self.answers} - {""}) < max(2, len(self.answers)):
            raise ValueError(f"A question needs two or more different answers, not {self.answers}.")

    def messages(self, suffix: str = "") -> list[Message]:
        """Return the chat that asks this question, with `suffix` as a last paragraph."""
        asked = Message(role="user", content="\n\n".join(filter(None, [self.context, self.question, suffix])))
        return [Message(role="system", content=self.instructions), asked] if self.instructions else [asked]


@dataclass(frozen=True)
class Judgement:
    """A judge's answer to one question: the probability of each possible answer, or None and an `error`.

    The probabilities sum to 1, and are not calibrated.

    `usage` counts the tokens that the answer took when it was first asked for, which may have been in another run.
    """

    probabilities: dict[str, float] | None
    error: str | None = None
    usage: Usage = field(default_factory=Usage, compare=False)


class Judge:
    """Asks a model questions from any thread, many at once, and never the same one twice.

    A question that cannot be judged (a content filter, a prompt that is too long) gets a judgement with an error. A
    fault that would spoil every question (a wrong key, a dead server, a spending cap) is raised as a BranchworkError.
    `usage` counts the tokens that this judge has spent. Closing the judge closes what has been entered on `owned`, and
    so by default leaves the model and the cache open.
    """

    def __init__(self, model: LanguageModel, cache: ReplyCache | None = None) -> None:
        self.model, self._cache = model, cache
        self.name, self.revision, self.concurrency = model.name, model.revision, model.concurrency
        self.usage, self.owned = Usage(), ExitStack()
        self._tasks, self._closed = Tasks(), False
        self._gives_logprobs: bool | None = None
        self._slots = asyncio.Semaphore(2 * model.concurrency)
        self._recent: LRUCache[str, Reply] = LRUCache(REMEMBERED)
        self._asked: dict[str, asyncio.Task[Reply]] = {}
        self._waiting = Counter[str]()
        self._unsaved: list[tuple[str, Answer]] = []
        self._saved_at = time.monotonic()

    @property
    def method(self) -> Literal["logprobs", "stated confidence"]:
        """Where the probabilities come from. A server is sent one tiny request to find out."""
        return "logprobs" if self.model.gives_logprobs else "stated confidence"

    def submit(self, question: Question) -> Future[Judgement]:
        """Queue a question, and return at once."""
        return self._tasks.submit(self.answer(question))

    async def answer(self, question: Question) -> Judgement:
        """Answer a question. Await this only on the judges' event loop; elsewhere use `submit` or `ask`."""
        reply = await self._once((question.messages(), question.answers), partial(self._ask_probabilities, question))
        usage = Usage(reply.prompt_tokens, reply.decoded_tokens)
        if not reply.ok:
            return Judgement(None, reply.error or reply.status, usage)
        return Judgement({answer: math.exp(logprob) for answer, logprob in reply.top_logprobs}, None, usage)

    def ask(self, questions: Iterable[Question]) -> list[Judgement]:
        """Ask all the questions concurrently, and return their judgements in order."""
        return results_of([self.submit(question) for question in questions])

    def explain(self, question: Question, answer: str, request: str = "Say why in one sentence.") -> Future[str | None]:
        """Ask the judge to explain `answer` as if it had given it. The result is None if it gives no explanation."""
        messages = [*question.messages(), Message(role="assistant", content=answer)]
        messages.append(Message(role="user", content=request))
        return self._tasks.submit(self._explanation(messages))

    def write(self, question: Question) -> Future[str | None]:
        """Ask the judge to reply in sentences, and not with one of the answers. The result is None if it fails."""
        return self._tasks.submit(self._explanation(question.messages()))

    def close(self) -> None:
        """Cancel the questions that have no answer yet, and save the answers of the others."""
        self._closed = True
        with self.owned:
            self._tasks.cancel()
            self._save()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _explanation(self, messages: list[Message]) -> str | None:
        """Return the model's reply in free text, or None if the request failed."""
        reply = await self._once(messages, partial(self._ask_text, messages))
        return reply.text if reply.ok else None

    async def _once(self, subject: object, work: Callable[[], Awaitable[Reply]]) -> Reply:
        """Return the cached reply for `subject`, or else run `work` for it, once for all who ask at the same time.

        The work is cancelled when no caller waits for it any more.
        """
        if self._closed:
            raise asyncio.CancelledError
        key = digest("judge", self.name, self.revision, subject, length=32)
        if key in self._recent:
            return self._recent[key]
        if key not in self._asked:
            if stored := self._cache and self._cache.get(key):
                return stored.reply
            self._asked[key] = self._tasks.start(self._remember(key, work))
        self._waiting[key] += 1
        try:
            return await asyncio.shield(self._asked[key])
        finally:
            self._waiting[key] -= 1
            if not self._waiting[key]:
                del self._waiting[key]
                self._asked.pop(key).cancel()

    async def _remember(self, key: str, work: Callable[[], Awaitable[Reply]]) -> Reply:
        """Run `work` once there is room for another request, and cache its reply if that is good."""
        async with self._slots:
            reply = await work()
        if reply.ok:
            self._recent[key] = reply
            self._unsaved.append((key, Answer(reply)))
        is_last = all(task.done() for other, task in reversed(self._asked.items()) if other != key)
        if is_last or time.monotonic() - self._saved_at > SAVED_SECONDS:
            self._save()
        return reply

    def _save(self) -> None:
        """Write the answers that are not yet saved to the cache."""
        unsaved, self._unsaved = self._unsaved, []
        if self._cache and unsaved:
            self._cache.add(unsaved)
        self._saved_at = time.monotonic()

    async def _complete(self, request: Request) -> Reply:
        """Send a request, count its tokens as used, and return the reply without its token IDs."""
        reply = await asyncio.wrap_future(self.model.submit(request))
        self.usage += Usage(reply.prompt_tokens, reply.decoded_tokens)
        return replace(reply, token_ids=(), forced=())

    async def _ask_probabilities(self, question: Question) -> Reply:
        """Ask the model, and return a reply whose `top_logprobs` give the probability of each possible answer."""
        if self._gives_logprobs is None:
            self._gives_logprobs = await asyncio.to_thread(lambda: self.model.gives_logprobs)
        if self._gives_logprobs:
            reply = await self._complete(first_token_request(question.messages()))
            if not reply.ok:
                return reply
            if probabilities := answer_probabilities(reply, question.answers):
                return _with_answers(reply, probabilities)
        # The model gives no log-probabilities, or none of its likely first tokens starts an answer.
        form = Form((Field("Answer", one_of(*question.answers)), Field("Confidence", _PERCENTAGE)))
        suffix = "Give your answer, and then your confidence that it is right, as a percentage."
        reply = await self._complete(Request(question.messages(suffix), _FEW_WORDS, form))
        return (
            _with_answers(reply, _stated_probabilities(form.read(reply.text), question.answers)) if reply.ok else reply
        )

    async def _ask_text(self, messages: list[Message]) -> Reply:
        """Ask for a few words of free text. A reply that is cut off is kept, and ends in an ellipsis."""
        reply = await self._complete(Request(messages, _FEW_WORDS))
        if not (said := reply.text.strip()):
            return replace(reply, status="error")
        if reply.status == "truncated":
            return replace(reply, text=f"{said}…", status="ok", error=None)
        return replace(reply, text=said)


@lru_cache(maxsize=4096)
def _bare(token: str) -> str:
    """Return a token in lower case, without the spaces and punctuation around it."""
    return token.strip().strip("*\"'([.").casefold()


@lru_cache(maxsize=4096)
def _answer_started_by(token: str, answers: tuple[str, ...]) -> str | None:
    """Return the answer that a token spells or begins, or None if that could be none of them or several."""
    labels, start = {_bare(answer): answer for answer in answers}, _bare(token)
    meant = [start] if start in labels else [label for label in labels if label.startswith(start)]
    return labels[meant[0]] if len(meant) == 1 else None


def first_token_request(messages: Sequence[Message], adapter: str | None = None) -> Request:
    """Return a request for the likeliest first tokens of a reply, which `answer_probabilities` can read."""
    return Request(messages, _FIRST_TOKEN, adapter=adapter, top_logprobs=True)


def answer_probabilities(reply: Reply, answers: Sequence[str]) -> dict[str, float] | None:
    """Return each answer's probability, summed over spellings such as "Yes", " yes" and "Y", and normalised.

    The result is None if no likely first token starts an answer.
    """
    labels, weights = tuple(answers), dict.fromkeys(answers, 0.0)
    for token, logprob in reply.top_logprobs:
        if meant := _answer_started_by(token, labels):
            weights[meant] += math.exp(logprob)
    if not any(weights.values()):
        return None
    # An answer that is not listed is less likely than every token that is, and than all the unlisted ones together.
    listed = [math.exp(logprob) for _, logprob in reply.top_logprobs]
    unlisted = min(*listed, 1 - sum(listed)) / 2
    weights = {answer: max(weight or unlisted, LEAST_PROBABILITY) for answer, weight in weights.items()}
    return {answer: weight / sum(weights.values()) for answer, weight in weights.items()}


def _stated_probabilities(values: dict[str, str], answers: Sequence[str]) -> dict[str, float]:
    """Turn an answer and a stated confidence into probabilities, in which that answer is always the likeliest."""
    confidence = min(max(int(values["Confidence"].rstrip("%")) / 100, 1 / len(answers) + 0.01), 0.995)
    return dict.fromkeys(answers, (1 - confidence) / (len(answers) - 1)) | {values["Answer"]: confidence}


def _with_answers(reply: Reply, probabilities: dict[str, float]) -> Reply:
    """Return a reply that carries each answer's log-probability in place of its likeliest tokens."""
    return replace(reply, top_logprobs=[(answer, math.log(share)) for answer, share in probabilities.items()])
