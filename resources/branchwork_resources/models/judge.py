"""A language model that answers short questions about text, with a probability for each possible answer."""

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, Self, TypeVar

from cachetools import LRUCache

from branchwork_resources.digest import digest
from branchwork_resources.models.language import Field, Form, LanguageModel, Message, Reply, Request, Sampling
from branchwork_resources.models.language.pattern import chars, one_of, optional, repeat, sequence
from branchwork_resources.models.language.spending import Usage
from branchwork_resources.models.replies import Answer, ReplyCache

REMEMBERED = 20_000
"""This many recent replies are kept in memory, whether or not there is a cache on disk."""
LEAST_PROBABILITY = 1e-12
"""No answer gets less than this, so that callers can always take a logarithm."""
_FIRST_TOKEN = Sampling(temperature=1, top_p=1, max_tokens=1)
_FEW_WORDS = Sampling(temperature=0, max_tokens=120)
_PERCENTAGE = sequence(repeat(chars("0-9"), 1, 3), optional("%"))
T = TypeVar("T")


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
    """The probability of each answer, summing to 1 and not calibrated, or None and the reason in `error`.

    `usage` counts the tokens that the answer took when it was first asked for, which may have been in another run.
    """

    probabilities: dict[str, float] | None
    error: str | None = None
    usage: Usage = field(default_factory=Usage, compare=False)


class Judge:
    """Ask a model questions from any thread, many at once, and never the same one twice.

    A question that cannot be judged (a content filter, a prompt that is too long) gets a judgement with an error. A
    fault that would spoil every question (a wrong key, a dead server, a spending cap) is raised as a BranchworkError.
    `usage` counts the tokens that this judge has spent. Closing the judge closes what has been entered on `owned`, and
    so by default leaves the model and the cache open.
    """

    def __init__(self, model: LanguageModel, cache: ReplyCache | None = None) -> None:
        self.model, self._cache = model, cache
        self.name, self.revision, self.concurrency = model.name, model.revision, model.concurrency
        self.usage, self.owned = Usage(), ExitStack()
        self._unsaved: list[tuple[str, Answer]] = []
        self._saving = threading.Lock()
        self._lock = threading.RLock()
        self._recent: LRUCache[str, Reply] = LRUCache(REMEMBERED)
        self._asked: dict[str, tuple[Future[Reply], list[Future]]] = {}
        self._with_model: set[Future[Reply]] = set()
        self._workers = ThreadPoolExecutor(2 * model.concurrency, thread_name_prefix="judge")
        self._closed = False

    @property
    def method(self) -> Literal["logprobs", "stated confidence"]:
        """Where the probabilities come from. A server is sent one tiny request to find out."""
        return "logprobs" if self.model.gives_logprobs else "stated confidence"

    def submit(self, question: Question) -> Future[Judgement]:
        """Queue a question, and return at once."""
        return self._once((question.messages(), question.answers), partial(self._weigh, question), _judgement)

    def ask(self, questions: Iterable[Question]) -> list[Judgement]:
        """Ask all the questions concurrently, and return their judgements in order."""
        futures = [self.submit(question) for question in questions]
        try:
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()

    def explain(self, question: Question, answer: str, request: str = "Say why in one sentence.") -> Future[str | None]:
        """Continue the chat as if the judge had given `answer`. The result is its reply to `request`, if it has one."""
        messages = [*question.messages(), Message(role="assistant", content=answer)]
        messages.append(Message(role="user", content=request))
        return self._once(messages, partial(self._say, messages), lambda reply: reply.text if reply.ok else None)

    def close(self) -> None:
        """Cancel the questions that have no answer yet."""
        with self._lock:
            self._closed, under_way = True, list(self._with_model)
        self._workers.shutdown(wait=False, cancel_futures=True)
        for future in under_way:
            future.cancel()
        self._workers.shutdown()
        self.owned.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _once(self, subject: object, work: Callable[[], Reply], read: Callable[[Reply], T]) -> Future[T]:
        """Do `work` unless its reply is known or under way. Each caller gets a future of its own to cancel."""
        key = digest("judge", self.name, self.revision, subject, length=32)
        own: Future[T] = Future()
        with self._lock:
            if known := self._known(key):
                own.set_result(read(known))
                return own
            if key not in self._asked:
                self._asked[key] = self._workers.submit(self._store, key, work), []
            shared, waiting = self._asked[key]
            waiting.append(own)
        own.add_done_callback(lambda _: self._drop_if_unwanted(key, shared, waiting))
        shared.add_done_callback(lambda _: _pass_on(shared, own, read))
        return own

    def _known(self, key: str) -> Reply | None:
        if key in self._recent:
            return self._recent[key]
        stored = self._cache.get(key) if self._cache else None
        return stored.reply if stored else None

    def _drop_if_unwanted(self, key: str, shared: Future[Reply], waiting: list[Future]) -> None:
        with self._lock:
            if all(future.cancelled() for future in waiting) and not shared.done() and shared.cancel():
                del self._asked[key]

    def _store(self, key: str, work: Callable[[], Reply]) -> Reply:
        try:
            reply = work()
            if self._cache:
                self._save(self._cache, key, reply)
            with self._lock:
                if reply.ok:
                    self._recent[key] = reply
            return reply
        finally:
            with self._lock:
                del self._asked[key]

    def _save(self, cache: ReplyCache, key: str, reply: Reply) -> None:
        """Store a reply, in one commit with all the others that arrived during the last commit."""
        with self._lock:
            self._unsaved.append((key, Answer(reply)))
        with self._saving:
            with self._lock:
                unsaved, self._unsaved = self._unsaved, []
            if unsaved:
                cache.add(unsaved)

    def _complete(self, request: Request) -> Reply:
        future = self.model.submit(request)
        with self._lock:
            self._with_model.add(future)
            if self._closed:
                future.cancel()
        try:
            reply = future.result()
        finally:
            with self._lock:
                self._with_model.remove(future)
        with self._lock:
            self.usage += Usage(reply.prompt_tokens, reply.decoded_tokens)
        return replace(reply, token_ids=(), forced=())

    def _weigh(self, question: Question) -> Reply:
        """Return a reply whose `top_logprobs` are the question's answers."""
        if self.model.gives_logprobs:
            reply = self._complete(first_token_request(question.messages()))
            if not reply.ok:
                return reply
            if probabilities := answer_probabilities(reply, question.answers):
                return _with_answers(reply, probabilities)
        # The model gives no log-probabilities, or none of its likely first tokens starts an answer.
        form = Form((Field("Answer", one_of(*question.answers)), Field("Confidence", _PERCENTAGE)))
        suffix = "Give your answer, and then your confidence that it is right, as a percentage."
        reply = self._complete(Request(question.messages(suffix), _FEW_WORDS, form))
        return _with_answers(reply, _stated(form.read(reply.text), question.answers)) if reply.ok else reply

    def _say(self, messages: list[Message]) -> Reply:
        reply = self._complete(Request(messages, _FEW_WORDS))
        if not (said := reply.text.strip()):
            return replace(reply, status="error")
        if reply.status == "truncated":
            return replace(reply, text=f"{said}…", status="ok", error=None)
        return replace(reply, text=said)


def _bare(token: str) -> str:
    return token.strip().strip("*\"'([.").casefold()


def first_token_request(messages: Sequence[Message], adapter: str | None = None) -> Request:
    """Return the request whose reply `answer_probabilities` reads."""
    return Request(messages, _FIRST_TOKEN, adapter=adapter, top_logprobs=True)


def answer_probabilities(reply: Reply, answers: Sequence[str]) -> dict[str, float] | None:
    """Return each answer's probability, summed over spellings such as "Yes", " yes" and "Y", and normalised.

    The result is None if no likely first token starts an answer.
    """
    labels, weights = {_bare(answer): answer for answer in answers}, dict.fromkeys(answers, 0.0)
    for token, logprob in reply.top_logprobs:
        start = _bare(token)
        meant = [start] if start in labels else [label for label in labels if label.startswith(start)]
        if len(meant) == 1:
            weights[labels[meant[0]]] += math.exp(logprob)
    if not any(weights.values()):
        return None
    # An answer that is not listed is less likely than every token that is, and than all the unlisted ones together.
    listed = [math.exp(logprob) for _, logprob in reply.top_logprobs]
    unlisted = min(*listed, 1 - sum(listed)) / 2
    weights = {answer: max(weight or unlisted, LEAST_PROBABILITY) for answer, weight in weights.items()}
    return {answer: weight / sum(weights.values()) for answer, weight in weights.items()}


def _stated(values: dict[str, str], answers: Sequence[str]) -> dict[str, float]:
    """Give the chosen answer its stated confidence, and share the rest. It always stays the likeliest."""
    confidence = min(max(int(values["Confidence"].rstrip("%")) / 100, 1 / len(answers) + 0.01), 0.995)
    return dict.fromkeys(answers, (1 - confidence) / (len(answers) - 1)) | {values["Answer"]: confidence}


def _with_answers(reply: Reply, probabilities: dict[str, float]) -> Reply:
    return replace(reply, top_logprobs=[(answer, math.log(share)) for answer, share in probabilities.items()])


def _judgement(reply: Reply) -> Judgement:
    usage = Usage(reply.prompt_tokens, reply.decoded_tokens)
    if not reply.ok:
        return Judgement(None, reply.error or reply.status, usage)
    return Judgement({answer: math.exp(logprob) for answer, logprob in reply.top_logprobs}, None, usage)


def _pass_on(shared: Future[Reply], own: Future[T], read: Callable[[Reply], T]) -> None:
    with suppress(InvalidStateError):
        if shared.cancelled():
            own.cancel()
        elif error := shared.exception():
            own.set_exception(error)
        else:
            own.set_result(read(shared.result()))
