"""A language model's verdict on the pairs that entailment leaves unclear."""

from collections.abc import Sequence

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import Field, Form, LanguageModel, Request, Sampling
from branchwork_resources.models.language.pattern import one_of

_VERDICT = Form((Field("Same event", one_of("yes", "no")),))


def judged_same(pairs: Sequence[tuple[str, str]], judge: LanguageModel) -> list[bool]:
    replies = judge.complete(_ask(*pair) for pair in pairs)
    if failed := [reply for reply in replies if not reply.ok]:
        raise BranchworkError(f"The judge gave no verdict ({failed[0].error}); check its model, or score without it.")
    return [_VERDICT.read(reply.text)["Same event"] == "yes" for reply in replies]


def _ask(actual: str, predicted: str) -> Request:
    question = (
        "Do two headlines report the same event, with the same people and the same result? "
        "A related event, or another step in the same story, is not the same event.\n\n"
        f"First: {actual}\nSecond: {predicted}"
    )
    return Request([{"role": "user", "content": question}], Sampling(temperature=0, max_tokens=32), _VERDICT)
