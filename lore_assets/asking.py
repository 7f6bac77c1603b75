"""Put questions to the language model and the judge, and turn their failures into ModelUnavailable."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models import judge
from branchwork_resources.models.language import LanguageModel, Reply, Request
from branchwork_resources.models.replies import Window
from lore_assets.errors import ModelUnavailable

T = TypeVar("T")
ModelSource = Callable[[], LanguageModel]
JudgeSource = Callable[[], judge.Judge]
"""These are called only when there is something to ask, so that an idle story loads no model."""

SPARE_SLOTS = 4
"""Bulk work leaves this many of the model's slots free, so that a suggestion does not queue behind it."""
ASSUMED_CONTEXT = 8192


@dataclass(frozen=True)
class Question:
    """A request to the language model. Decoding stops early once `enough(text so far)` is true."""

    request: Request
    enough: Callable[[str], bool] = lambda text: False


def context_length(model: LanguageModel) -> int:
    """Return the model's context length in tokens, or a cautious guess if its server does not say."""
    return model.context_length or ASSUMED_CONTEXT


def ask(model: LanguageModel, question: Question, on_text: Callable[[str], object] | None = None) -> Future[Reply]:
    """Submit a question. The future raises ModelUnavailable on any failure, and cancelling it stops the model."""
    answer: Future[Reply] = Future()
    text = ""

    def on_piece(piece: str) -> None:
        """Pass on a piece of the streamed reply, or end the answer early once there is enough text."""
        nonlocal text
        text += piece
        if question.enough(text):
            with suppress(InvalidStateError):
                answer.set_result(Reply(text, "truncated"))
        elif on_text and not answer.done():
            on_text(piece)

    def on_done(decoding: Future[Reply]) -> None:
        """Complete the answer with the model's reply, or with ModelUnavailable if it failed."""
        with suppress(InvalidStateError):
            if decoding.cancelled():
                answer.set_exception(ModelUnavailable("The model was closed before it replied; try again."))
            elif error := decoding.exception():
                answer.set_exception(ModelUnavailable(str(error)))
            else:
                answer.set_result(_fail_if_empty(decoding.result()))

    # Some providers do not stream a constrained reply, and a form ends by itself.
    decoding = model.submit(question.request, None if question.request.form else on_piece)
    decoding.add_done_callback(on_done)
    answer.add_done_callback(lambda _: decoding.cancel())
    return answer


def _fail_if_empty(reply: Reply) -> Reply:
    """Turn a reply that was cut off before its first word into an error, so that the work is tried again."""
    if reply.status == "truncated" and not reply.text.strip():
        return Reply("", "error", "it used up its tokens before answering, as a model that reasons first can")
    return reply


def ask_each(model: LanguageModel, questions: Iterable[tuple[T, Question]]) -> Iterator[tuple[T, Reply]]:
    """Ask many questions at once, and yield each subject with its reply. A failure is raised after the others end."""
    window: Window[tuple[T, Question]] = Window(max(1, model.concurrency - SPARE_SLOTS))
    failure = None
    for (subject, question), answer in window.answers(
        (asked, partial(ask, model, asked[1]), None) for asked in questions
    ):
        if answer.reply.status != "error":
            yield subject, answer.reply
        elif question.request.form:
            # Many hosted models refuse a schema. The prompt shows the form too, and forms read loosely.
            plain = replace(question, request=replace(question.request, form=None))
            window.ask((subject, plain), partial(ask, model, plain))
        else:
            failure = answer.reply
    if failure:
        raise refusal(failure)


def probabilities(source: JudgeSource, questions: Sequence[judge.Question]) -> list[dict[str, float] | None]:
    """Ask the judge several questions at once, and return the probability of each answer to each of them.

    A question that the judge will not answer gets None. If the judge is down, ModelUnavailable is raised.
    """
    try:
        return [judgement.probabilities for judgement in source().ask(questions)] if questions else []
    except (BranchworkError, CancelledError) as error:
        raise ModelUnavailable(f"The judge cannot be asked. {error}".strip()) from None


def refusal(reply: Reply) -> ModelUnavailable:
    """Return the ModelUnavailable error to raise for a failed or empty reply."""
    return ModelUnavailable(f"The model gave no answer: {reply.error or 'its reply was empty'}; try again.")
