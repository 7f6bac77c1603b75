"""The default judge's raw answers about the labelled worlds, kept so that the scorer can be measured without it."""

import json
import lzma
from pathlib import Path

from branchwork_resources.digest import digest
from branchwork_resources.models.judge import Judge, Judgement, Question
from sweepweave_assets.scoring import questions

JUDGE = "ibm-granite/granite-3.3-8b-instruct"
FILE = Path(__file__).with_name("answers.json.xz")


class StoredJudge:
    """Stands in for the default judge, and answers from the file. With a real `judge`, it asks what the file lacks.

    Each answer is filed under a digest of its whole question, so a reworded question has none. With
    `sense_only`, every passage is taken to be suitable, so that a world counts even if its content was never judged.
    """

    name, revision, concurrency, method = JUDGE, "stored", 1, "logprobs"

    def __init__(self, judge: Judge | None = None, *, sense_only: bool = False) -> None:
        self._judge, self._sense_only = judge, sense_only
        self._known: dict[str, list[float]] = json.loads(lzma.decompress(FILE.read_bytes())) if FILE.exists() else {}

    def lookup(self, question: Question) -> dict[str, float] | None:
        """Return the stored probability of each answer, or None if the question has not been asked."""
        values = self._known.get(digest(question.messages()))
        return dict(zip(question.answers, values, strict=True)) if values else None

    async def answer(self, question: Question) -> Judgement:
        if self._sense_only and question.answers == questions.WARNINGS:
            return Judgement({"None": 1.0, "Some": 0.0})
        # A question that only describes a flaw changes no score, and is not worth the judge's time here.
        describes = question.answers[0] == "A" or question.answers[0] in questions.ERRORS
        if self._judge and not describes and not self.lookup(question):
            chances = (await self._judge.answer(question)).probabilities or {}
            self._known[digest(question.messages())] = [float(f"{chances[a]:.4g}") for a in question.answers if chances]
        return Judgement(self.lookup(question), "it is not stored")

    def save(self) -> None:
        """Write all the answers to the file."""
        FILE.write_bytes(lzma.compress(json.dumps(dict(self._known), sort_keys=True).encode()))
