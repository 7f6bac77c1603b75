"""Estimate a question by having the judge read its notes.

The judge reads each passage alone, and those that say nothing on the question are dropped. It then reads the rest
together in order of date, because a later note often makes sense only beside an earlier one: "19 deputies left" after
"84 of 150 seats". It writes its reason first, and its answer is drawn from that reason. Every estimate combines two
answers, so it is moderate where they disagree.
"""

import re
import string
from collections.abc import Callable, Sequence
from datetime import date

import numpy as np
from scipy.special import softmax

from branchwork_resources.models import judge as judging
from branchwork_resources.progress import track
from psychohistory_assets.answering.pooling import Odds
from psychohistory_assets.answering.sources import Estimate, Noted
from psychohistory_assets.cases.case import YES_NO
from psychohistory_assets.cases.periods import MONTH, YEAR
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
    "disagree, the latest is right. The notes seldom settle the question, so work out what they imply."
)
_REASON = "In one sentence of at most 25 words, say what the latest note implies, and so which answer is likeliest."
VERDICT = (
    "You get a question about the future and a forecast. Answer Yes if the forecast leans towards Yes, and No if it "
    "leans towards No. Do not judge whether it is right. Reply with one word."
)
_DEADLINE = re.compile(rf"\b(?:by|before) (?:the )?(?:end of |\w+ )?(?:{MONTH}|{YEAR})", re.IGNORECASE)
_DEADLINE_HINT = " (That date is a deadline, so any earlier day also counts.)"
"""Without this, the judge takes a bridge that reopens on 1 December not to reopen "by 15 December"."""
LONGEST_QUESTION = 600
SILENT = 0.2
"""A passage is dropped if the judge gives Silent this probability. It is low, as the judge would rather say No."""
OVERCONFIDENCE = 3
"""The judge's log-odds are divided by this. It gives 99.9% to many answers that the notes only suggest."""
LONGEST_ODDS = 6
"""Notes never make one option more than this many times as likely as another. Plans fail, and the judge errs."""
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
        """Have the judge pick each question's useful notes and give odds from them, or None if none is useful."""
        judge = self._open_judge()
        self.judge_name = judge.name
        alone = [(question, [_ask_alone(question, each) for each in passages]) for question, passages in questions]
        useful = [
            {passage: answer for passage, answer in zip(passages, answers, strict=False) if answer["Silent"] < SILENT}
            for (_, passages), answers in zip(questions, self._answers(judge, alone, "Notes sorted"), strict=True)
        ]
        noted = [(question, list(kept)) for (question, _), kept in zip(questions, useful, strict=True)]
        pending = [judge.write(_ask_reason(question, kept)) if kept else None for question, kept in noted]
        reasons = [future.result() if future else None for future in track(pending, "Reasons", len(pending))]
        together = [
            (question, _ask_together(question, kept, reason) if kept else [])
            for (question, kept), reason in zip(noted, reasons, strict=True)
        ]
        return [
            Estimate(_odds(answers, list(kept.values())[-1]), list(kept), reason) if answers else None
            for answers, kept, reason in zip(self._answers(judge, together, "Notes read"), useful, reasons, strict=True)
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


def _ask_reason(question: Question, passages: list[Passage]) -> judging.Question:
    """Return the prompt that asks what the passages imply for the question."""
    options = "" if question.options == YES_NO else f"The possible answers are: {'; '.join(question.options)}. "
    return judging.Question(_notes_and_question(question, passages), options + _REASON, instructions=TOGETHER)


def _ask_together(question: Question, passages: list[Passage], reason: str | None) -> list[judging.Question]:
    """Return the prompts that ask which answer follows from the reason that the judge gave.

    Options are listed forwards and then backwards, so that a judge with no reason to choose favours neither end.
    """
    if question.options == YES_NO:
        # Shown the notes again, the judge sometimes answers against its own reason.
        said = reason or passages[-1].text
        return [
            judging.Question(f"Question: {question.text[:LONGEST_QUESTION]}\nForecast: {said}", "", YES_NO, VERDICT)
        ]
    told = _notes_and_question(question, passages) + (f"\n\nReasoning: {reason}" if reason else "")
    return [
        judging.Question(told + menu, "Which is most likely? Reply with the letter alone.", letters, TOGETHER)
        for letters, menu in map(_lettered, (question.options, question.options[::-1]))
    ]


def _notes_and_question(question: Question, passages: list[Passage]) -> str:
    """Return the part of the judge's prompt that shows the dated notes and then the question."""
    notes = "".join(f"Note of {_day(passage.date, question)}: {passage.text}\n" for passage in passages)
    hint = _DEADLINE_HINT if _DEADLINE.search(question.text) else ""
    return f"{notes}Question: {question.text[:LONGEST_QUESTION]}{hint}"


def _odds(together: list[Answer], latest_alone: Answer) -> Odds:
    """Combine two of the judge's answers into a probability for each option.

    For Yes and No, the reasoned answer counts twice as much as the reading of the latest passage alone. Otherwise the
    two orders of the options count equally.
    """
    labels = tuple(together[0])
    if labels == YES_NO:
        second, weights = [latest_alone[label] for label in labels], (2, 1)
    else:
        second, weights = [together[1][label] for label in reversed(labels)], (1, 1)
    logs = np.average(np.log([list(together[0].values()), second]), axis=0, weights=weights) / OVERCONFIDENCE
    return softmax(logs.clip(logs.max() - np.log(LONGEST_ODDS), None))


def _lettered(options: Sequence[str]) -> tuple[tuple[str, ...], str]:
    """Return a letter for each option, and the lines that list the options under their letters."""
    letters = tuple(string.ascii_uppercase[: len(options)])
    return letters, "".join(f"\n{letter}. {option}" for letter, option in zip(letters, options, strict=True))


def _day(day: date, question: Question) -> str:
    """Write a note's date in words. The year is added if the question names a year, or was asked in another."""
    needs_year = day.year != question.asked.year or re.search(YEAR, question.text)
    return f"{day.day} {day:%B}" + (f" {day.year}" if needs_year else "")
