"""Estimate a question by having the judge read its notes.

The judge reads each passage alone, and those that say nothing on the question are dropped. It then reads the rest
together in order of date, because a later note often makes sense only beside an earlier one: "19 deputies left" after
"84 of 150 seats". Every estimate averages two differently worded readings, so it is moderate where they disagree.
"""

import string
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial

import numpy as np
from scipy.special import softmax

from branchwork_resources.models import judge as judging
from branchwork_resources.progress import track
from psychohistory_assets.answering.sources import Estimate, Noted
from psychohistory_assets.cases.case import YES_NO
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.timelines import Passage

ALONE = (
    "You help a forecaster. You get a question about the future and one note. Answer Yes if the note reports something "
    "that makes Yes likelier, even if it is no proof. Answer No if it reports something that stands in the way. Answer "
    "Silent if it reports nothing on the matter asked: a lack of news is Silent, not No. Reply with one word."
)
ALONE_WITH_OPTIONS = (
    "You help a forecaster. You get a question about the future and one note. Answer with the letter of the answer "
    "that the note makes likeliest, even if it is no proof. Answer Silent if it reports nothing on the matter asked. "
    "Reply with the letter or Silent alone."
)
TOGETHER = (
    "You are a forecaster. You get an analyst's notes, oldest first, and a question about the future. Where the notes "
    "disagree, the latest is right. The notes seldom settle the question, so work out what they imply, and give the "
    "answer that is more likely. Reply with the answer alone."
)
_WHY = "Say why, in one sentence of at most 20 words."
LONGEST_QUESTION = 600
SILENT = 0.2
"""A passage is dropped if the judge gives Silent this probability. It is low, as the judge would rather say No."""
OVERCONFIDENCE = 3
"""The judge's log-odds are divided by this. It gives 99.9% to many answers that the notes only suggest."""
LONGEST_ODDS = 12
"""Notes never make one option more than this many times as likely as another, since plans and reports go wrong."""
Answer = dict[str, float]


class NoteReading:
    """The `notes` source. `open_judge` is called only once a question has a passage to read."""

    trial = 64

    def __init__(self, open_judge: Callable[[], judging.Judge]) -> None:
        self._open_judge = open_judge
        self.judge_name: str | None = None
        self.remarks: list[str] = []

    def default_weight(self, *, has_crowd: bool, has_notes: bool, has_record: bool) -> float:
        """Give notes full weight, or half beside a crowd, which may already know what they say."""
        return 0.5 if has_crowd else 1.0

    def can_read(self, question: Question, passages: list[Passage]) -> bool:
        """Return whether any passage was retrieved for the question."""
        return bool(passages)

    def __call__(self, questions: Sequence[Noted]) -> list[Estimate | None]:
        judge = self._open_judge()
        self.judge_name = judge.name
        alone = [(question, [_ask_alone(question, each) for each in passages]) for question, passages in questions]
        useful = [
            {passage: answer for passage, answer in zip(passages, answers, strict=False) if answer["Silent"] < SILENT}
            for (_, passages), answers in zip(questions, self._answers(judge, alone, "Notes sorted"), strict=True)
        ]
        together = [
            (question, _ask_together(question, list(kept)) if kept else [])
            for (question, _), kept in zip(questions, useful, strict=True)
        ]
        read = self._answers(judge, together, "Notes read")
        return [
            _estimate(judge, prompts[0], answers, kept) if answers else None
            for (_, prompts), answers, kept in zip(together, read, useful, strict=True)
        ]

    def _answers(
        self, judge: judging.Judge, asked: Sequence[tuple[Question, list[judging.Question]]], label: str
    ) -> list[list[Answer]]:
        """Return the judge's answers to each question's prompts, or none for a question where any prompt failed."""
        # Everything is submitted before anything is awaited, so that the model can work on it in batches.
        pending = [(question, [judge.submit(prompt) for prompt in prompts]) for question, prompts in asked]
        answers = []
        for question, futures in track(pending, label, len(pending)):
            judged = [future.result() for future in futures]
            if error := next((each.error for each in judged if not each.probabilities), None):
                # A passage that went unread could reverse the others, so none is used.
                self.remarks.append(f"No notes were used for {question.id}, as the judge gave no answer ({error})")
            answers.append([each.probabilities for each in judged if each.probabilities and not error])
        return answers


def _ask_alone(question: Question, passage: Passage) -> judging.Question:
    """Return the prompt that asks which answer one passage points to, if any."""
    asked, note = f"Question: {question.text[:LONGEST_QUESTION]}", f"\nNote: {passage.text}"
    if question.options == YES_NO:
        task = "Does the note point to Yes or No, or is it Silent?"
        return judging.Question(asked + note, task, (*YES_NO, "Silent"), ALONE)
    letters, menu = _lettered(question.options)
    task = "Which letter does the note point to, or is it Silent?"
    return judging.Question(asked + menu + note, task, (*letters, "Silent"), ALONE_WITH_OPTIONS)


def _ask_together(question: Question, passages: list[Passage]) -> list[judging.Question]:
    """Return the prompts that ask which answer all the passages make likeliest.

    Options are listed forwards and then backwards, so that a judge with no reason to choose favours neither end.
    """
    notes = "\n".join(f"Note of {_day(passage.date, question.asked)}: {passage.text}" for passage in passages)
    asked = question.text[:LONGEST_QUESTION]
    if question.options == YES_NO:
        return [judging.Question(notes, f"{asked} Which is more likely, Yes or No?", YES_NO, TOGETHER)]
    return [
        judging.Question(notes, f"{asked}{menu}\nWhich letter is most likely?", letters, TOGETHER)
        for letters, menu in map(_lettered, (question.options, question.options[::-1]))
    ]


def _estimate(
    judge: judging.Judge, prompt: judging.Question, together: list[Answer], alone: dict[Passage, Answer]
) -> Estimate:
    """Average two readings: for Yes and No, of all passages and of the latest alone, and otherwise of both orders."""
    labels = prompt.answers
    if labels == YES_NO:
        second = [list(alone.values())[-1][label] for label in labels]
    else:
        second = [together[1][label] for label in reversed(labels)]
    logs = np.log([[together[0][label] for label in labels], second]).mean(axis=0) / OVERCONFIDENCE
    odds = softmax(logs.clip(logs.max() - np.log(LONGEST_ODDS), None))
    return Estimate(odds, list(alone), partial(judge.explain, prompt, labels[int(odds.argmax())], _WHY))


def _lettered(options: Sequence[str]) -> tuple[tuple[str, ...], str]:
    """Return a letter for each option, and the lines that list the options under their letters."""
    letters = tuple(string.ascii_uppercase[: len(options)])
    return letters, "".join(f"\n{letter}. {option}" for letter, option in zip(letters, options, strict=True))


def _day(day: date, asked: date) -> str:
    """Write a date in words, with its year only if the question is from another year."""
    return f"{day.day} {day:%B}" + ("" if day.year == asked.year else f" {day.year}")
