"""Putting questions to the language model: many at once, and no longer than their answers are of use."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from branchwork_resources.models.language import LanguageModel, Reply, Request
from branchwork_resources.models.replies import Window
from lore_assets.errors import ModelUnavailable

T = TypeVar("T")
ModelSource = Callable[[], LanguageModel]
"""Called only when there is something to ask, so that an idle story loads no model."""

SPARE_SLOTS = 4
"""Bulk work leaves this many of the model's slots free, so that a suggestion does not queue behind it."""
ASSUMED_CONTEXT = 8192


@dataclass(frozen=True)
class Question:
    """Decoding stops as soon as `enough` holds for the text so far, and the reply then counts as truncated."""

    request: Request
    enough: Callable[[str], bool] = lambda text: False


def context_length(model: LanguageModel) -> int:
    return model.context_length or ASSUMED_CONTEXT


def ask(model: LanguageModel, question: Question, on_text: Callable[[str], object] | None = None) -> Future[Reply]:
    """Every failure is raised from the future as ModelUnavailable. Cancelling the future stops the model."""
    answer: Future[Reply] = Future()
    text = ""

    def hear(piece: str) -> None:
        nonlocal text
        text += piece
        if question.enough(text):
            with suppress(InvalidStateError):
                answer.set_result(Reply(text, "truncated"))
        elif on_text and not answer.done():
            on_text(piece)

    def finish(decoding: Future[Reply]) -> None:
        with suppress(InvalidStateError):
            if decoding.cancelled():
                answer.set_exception(ModelUnavailable("The model was closed before it replied; try again."))
            elif error := decoding.exception():
                answer.set_exception(ModelUnavailable(str(error)))
            else:
                answer.set_result(_unless_all_thought(decoding.result()))

    # Some providers do not stream a constrained reply, and a form ends by itself.
    decoding = model.submit(question.request, None if question.request.form else hear)
    decoding.add_done_callback(finish)
    answer.add_done_callback(lambda _: decoding.cancel())
    return answer


def _unless_all_thought(reply: Reply) -> Reply:
    """A reply that was cut off before its first word says nothing of the text, which must stay due."""
    if reply.status == "truncated" and not reply.text.strip():
        return Reply("", "error", "it used up its tokens before answering, as a model that reasons first can")
    return reply


def ask_each(model: LanguageModel, questions: Iterable[tuple[T, Question]]) -> Iterator[tuple[T, Reply]]:
    """Each subject with its reply, as they finish. A request that fails is reported once the others are done."""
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


def refusal(reply: Reply) -> ModelUnavailable:
    return ModelUnavailable(f"The model gave no answer: {reply.error or 'its reply was empty'}; try again.")
