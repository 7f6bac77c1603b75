"""Turns a drafted world into the prompts and replies to train on, with its reviewers' edits in them.

A world that has a story gets them by rendering that story. Worlds from release 0.2.0 and earlier have none, and give
the turns that were stored with them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from branchwork_resources import text
from branchwork_resources.models.language import Field, Form, Message
from branchwork_resources.phrases import counted
from branchwork_resources.progress import log
from branchwork_resources.storage.tables import Row
from sweepweave_assets.batch.reviews import ReviewState
from sweepweave_assets.generation.revision import step_of
from sweepweave_assets.scoring.passages import CLOSERS, STOPS
from sweepweave_assets.story import Step, Story, prose, written_steps
from sweepweave_assets.story.example import left_out


@dataclass(frozen=True)
class Lesson:
    """One step's prompt, without the example that a small writer is shown, and the reply to learn.

    `step` is None for a world that has no story. `turns` holds the step's stored candidates, the first try first, and
    is empty once an edit has changed the reply. `as_asked` says that no edit has changed the prompt.
    """

    id: str
    messages: Sequence[Message]
    reply: str
    step: Step | None = None
    turns: Sequence[Row] = field(default_factory=list)
    as_asked: bool = True

    @property
    def chosen(self) -> Row:
        """The stored try that became the reply. A try that does not say whether it was chosen was the only one."""
        return next((turn for turn in self.turns if turn["chosen"] is not False), {})


class Lessons:
    """Makes the lessons of many worlds, and counts in `left_out` those that it could not make right."""

    def __init__(self) -> None:
        self.left_out = 0

    def of(self, row: Row, review: ReviewState | None) -> list[Lesson]:
        """Return the prompt and reply of each step of one world, from its `story` and `turns` and any review."""
        turns: dict[str, list[Row]] = {}
        for turn in row["turns"] or ():
            turns.setdefault(step_of(turn["step"]), []).append(turn)
        if row["story"]:
            return _rendered(row["story"], review.story if review else None, turns)
        stored = [Lesson(name, [], "", turns=some) for name, some in turns.items()]
        stored = [Lesson(s.id, left_out(s.chosen["messages"]), s.chosen["completion"], turns=s.turns) for s in stored]
        changes = review.changes if review else []
        kept = [lesson for lesson in stored if not any(_outdated(lesson, change) for change in changes)]
        self.left_out += len(stored) - len(kept)
        return kept

    def report(self) -> None:
        """Log a warning if any steps were left out."""
        if self.left_out:
            log.warning(
                "Left out %s that an edit has made wrong, since their worlds were written before release 0.3 and have "
                "no story to make them from.",
                counted(self.left_out, "step"),
            )


def _rendered(generated: str, edited: str | None, turns: dict[str, list[Row]]) -> list[Lesson]:
    """Make each step's prompt and reply from a world's story, as edited if it was."""
    before = written_steps(Story.from_json(generated))
    after = written_steps(Story.from_json(edited)) if edited else before
    return [
        Lesson(
            step.id,
            left_out(step.messages),
            reply,
            step,
            turns.get(step.id, []) if reply == old_reply else [],
            step.messages == old_step.messages,
        )
        for (step, reply), (old_step, old_reply) in zip(after, before, strict=True)
    ]


def _outdated(lesson: Lesson, change: Row) -> bool:
    """Return whether a stored turn wrote a passage that has been edited, or quotes a sentence that is gone."""
    removed = set(map(_words, text.sentences(change["before"]))) - set(map(_words, text.sentences(change["after"])))
    stored = _words("\n".join([*(message["content"] for message in lesson.messages), lesson.reply]))
    return change["passage"].partition(":")[2] == lesson.id or any(gone in stored for gone in removed if gone.strip())


def _words(passage: str) -> str:
    """Return a text as lower-case words between spaces, so that one can be searched for in another."""
    return f" {' '.join(text.words(passage))} "


def stored_form(reply: str) -> tuple[Form, list[str]]:
    """Build a grammar that fits a reply stored by an earlier release, and list the labels of its lines of prose."""
    lines = (line.rstrip().partition(": ") for line in reply.split("\n"))
    values = {label: value for label, _, value in lines if value}
    told = [label for label, value in values.items() if value.rstrip(f"{CLOSERS} ").endswith(tuple(STOPS))]
    fields = []
    for label, value in values.items():
        sentences = prose.sentences(1, len(text.sentences(value)) + 1)
        fields.append(Field(label, sentences if label in told and sentences.matches(value) else prose.ANY_LINE))
    return Form(tuple(fields), loose=True), told
