"""The default judge's raw answers about the labelled worlds, kept so that the scorer can be measured without it."""

import json
import lzma
from concurrent.futures import Future
from pathlib import Path

from branchwork_resources.digest import digest
from branchwork_resources.models.judge import Judge, Judgement, Question

JUDGE = "ibm-granite/granite-3.3-8b-instruct"
FILE = Path(__file__).with_name("answers.json.xz")


class StoredJudge:
    """Answers from the file. With a `judge`, it asks what the file lacks, and `save` stores that.

    Each answer is filed under a digest of its whole question, so a reworded question has none.
    """

    name, revision, concurrency = JUDGE, "stored", 1

    def __init__(self, judge: Judge | None = None) -> None:
        self._judge, self._known = judge, _read()

    def submit(self, question: Question) -> Future[Judgement]:
        key = digest(question.messages())
        # A question whose answers are letters only describes a flaw, and changes no score.
        if key not in self._known and self._judge and question.answers[0] != "A":
            kept: Future[Judgement] = Future()
            asked = self._judge.submit(question)
            asked.add_done_callback(lambda done: kept.set_result(self._keep(key, question, done.result())))
            return kept
        values, future = self._known.get(key), Future()
        future.set_result(Judgement(dict(zip(question.answers, values, strict=True)) if values else None, "not stored"))
        return future

    def save(self) -> None:
        FILE.write_bytes(lzma.compress(json.dumps(_read() | self._known, sort_keys=True).encode()))

    def _keep(self, key: str, question: Question, judgement: Judgement) -> Judgement:
        if judgement.probabilities:
            self._known[key] = [float(f"{judgement.probabilities[answer]:.4g}") for answer in question.answers]
        return judgement


def _read() -> dict[str, list[float]]:
    return json.loads(lzma.decompress(FILE.read_bytes())) if FILE.exists() else {}
