"""Scores worlds and passages, for the corpus, for rewriting, for `branchwork score` and for training's rewards."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import asdict, replace
from statistics import fmean
from typing import Self

from branchwork_resources.digest import digest
from branchwork_resources.models.client import Models
from branchwork_resources.models.judge import Judge
from branchwork_resources.models.judge_tasks import Tasks
from branchwork_resources.phrases import counted
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring import questions
from sweepweave_assets.scoring.calibration import calibration_for
from sweepweave_assets.scoring.excerpts import Excerpt
from sweepweave_assets.scoring.judging import PassageJudge
from sweepweave_assets.scoring.learned import LearnedScorer
from sweepweave_assets.scoring.structure import Examination, examine
from sweepweave_assets.scoring.verdict import Fault, Flaw, Loss, PassageScore, Verdict
from sweepweave_assets.scoring.wording import wording_flaws

VERSION = "5"
"""Raise this when the same world and the same answers get another score. A test fails if that is forgotten."""
NO_JUDGE = "quick"
"""What a scorer's version has in the judge's place, if it has no judge."""
_TOGETHER = 600
"""Titles and other short texts are checked for content in groups of about this many characters."""


class Scorer:
    """Scores passages and worlds from any thread, many at once. Close it after use, which leaves the judge open.

    A question that the judge cannot answer gives a score of 0 and the fault `unjudged`. A failure that would spoil
    every question, such as a wrong key or a spending cap, is raised from the future. Worlds are played on `players`,
    which may be a pool of processes, or else on threads. A `learned` scorer replaces the questions about sense.

    With a learned scorer, `judge` may be None. Nothing then checks content or the rules, so such a scorer is for
    training, and must never decide what a corpus accepts.
    """

    def __init__(
        self,
        judge: Judge | None,
        rules: Rules | None = None,
        learned: LearnedScorer | None = None,
        players: Executor | None = None,
    ) -> None:
        self.judge, self.rules, self._learned, self._players = judge, rules or Rules(), learned, players
        # A calibration is fitted to log-probabilities, which are far more extreme than a stated confidence.
        self._calibration = calibration_for(judge.name if judge and judge.method == "logprobs" else "")
        # A world has dozens of questions. Judging few at a time keeps their paths in the model's prefix cache.
        self._places = asyncio.Semaphore(max(2, judge.concurrency // 8 if judge else 0))
        self._tasks = Tasks()

    @property
    def judge_name(self) -> str | None:
        """The name of the judge's model, if there is a judge."""
        return self.judge.name if self.judge else None

    @property
    def version(self) -> str:
        """A string that changes with the rubric, the questions, the judge, its calibration or the rules."""
        learned = f"-learned-{self._learned.digest}" if self._learned else ""
        if not self.judge:
            return f"{VERSION}-{NO_JUDGE}{learned}"
        asked = [value for name, value in vars(questions).items() if name.isupper()]
        judge = digest(self.judge.name, self.judge.revision, asdict(self._calibration), asked, length=8)
        return f"{VERSION}-{judge}-{self.rules.rules_version}{learned}"

    def submit_passage(self, excerpt: Excerpt, config: Config | None = None) -> Future[PassageScore]:
        """Queue one passage in its context, and return at once. Its world's config may set its audience."""
        return self._tasks.submit(self._passage(excerpt, config))

    def submit_world(
        self, text: str | None, config: Config | None = None, failure: str | None = None
    ) -> Future[Verdict]:
        """Start scoring a world's text, and return a future of its verdict. `examine` describes the arguments."""
        return self._tasks.submit(self._world(text, config, failure))

    def score_world(self, text: str | None, config: Config | None = None) -> Verdict:
        """Score one world, and wait for its verdict."""
        return self.submit_world(text, config).result()

    def close(self) -> None:
        """Cancel the worlds and passages that are still being scored."""
        self._tasks.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _judge_for(self, config: Config | None) -> PassageJudge | None:
        """Return a judge of passages that applies the rules for this world's config, if there is a judge."""
        return PassageJudge(self.judge, self.rules.for_config(config), self._calibration) if self.judge else None

    async def _passage(self, excerpt: Excerpt, config: Config | None) -> PassageScore:
        """Score one passage by its wording and the judge's answers, and count the judge's tokens."""
        [known] = await self._known([excerpt], [await asyncio.to_thread(wording_flaws, excerpt)])
        if not (judge := self._judge_for(config)):
            assert known
            return known
        score = await judge.score(excerpt, known)
        return replace(score, usage=judge.usage)

    async def _known(self, excerpts: Sequence[Excerpt], flaws: Sequence[Sequence[Flaw]]) -> list[PassageScore | None]:
        """Return the scores for sense that need no judge: 0 for a flaw of wording, or else a learned scorer's."""
        learned: Sequence[PassageScore | None] = [None] * len(excerpts)
        if self._learned:
            learned = list(map(PassageScore, await asyncio.to_thread(self._learned.scores, excerpts)))
        return [PassageScore(0.0, tuple(some)) if some else score for some, score in zip(flaws, learned, strict=True)]

    async def _world(self, text: str | None, config: Config | None, failure: str | None) -> Verdict:
        """Score a world file: play it, have the judge read its passages, and combine the results."""
        found = await asyncio.get_running_loop().run_in_executor(self._players, examine, text, config, failure)
        if found.signature is None:
            return found.verdict({}, [])
        async with self._places:
            known = await self._known(found.excerpts, found.flaws)
            if not (judge := self._judge_for(config)):
                return self._verdict(found, list(filter(None, known)), [])
            own = map(judge.score, found.excerpts, known)
            others = (_check_other_texts(judge, texts) for texts in _grouped(found.other_texts))
            scores = await asyncio.gather(*own, *others)
            endings = [excerpt for excerpt in found.excerpts if excerpt.kind == "ending"] or found.excerpts[-1:]
            faults = await judge.brief_faults(endings, config) if config and endings else []
            verdict = self._verdict(found, scores, faults)
            # This check reads the scenes again, so it is spent only on a world that nothing else has rejected.
            if not verdict.faults:
                verdict = self._verdict(found, scores, await judge.patchwork_faults(found.excerpts))
        used = judge.usage
        return replace(verdict, judge_prompt_tokens=used.prompt_tokens, judge_decoded_tokens=used.decoded_tokens)

    def _verdict(self, found: Examination, scores: Sequence[PassageScore], faults: list[Fault]) -> Verdict:
        """Combine a world's measurements and passage scores, and reject it if its prose is too poor on average."""
        own = [passage.score for passage in scores[: len(found.excerpts)]]
        quality, flaws = round(fmean(own or [0]), 4), [flaw for passage in scores for flaw in passage.flaws]
        faults = [*(fault for passage in scores for fault in passage.faults), *faults]
        reason = f"Its quality is {quality:.2f}, with {counted(flaws, 'flaw')} in {counted(own, 'passage')}."
        least = self._learned.least_quality if self._learned else self._calibration.senseless
        if quality < least:
            faults.append(Fault("makes no sense", f"It makes too little sense. {reason} It needs {least:.2f}."))
        passages = {name: min(own[place] for place in places) for name, places in found.places.items()}
        verdict = found.verdict({"prose": [Loss(1 - quality, reason)]}, faults)
        return replace(verdict, quality=quality, flaws=flaws, passages=passages)


@contextmanager
def open_scorer(
    models: Models,
    rules: Rules | None = None,
    writer: str | None = None,
    learned: LearnedScorer | None = None,
    players: Executor | None = None,
) -> Iterator[Scorer]:
    """Open a scorer with the judge for this writer. Without a writer, it is the judge for the default one."""
    with models.judge(writer) as judge, Scorer(judge, rules, learned, players) as scorer:
        yield scorer


async def _check_other_texts(judge: PassageJudge, texts: Sequence[tuple[str, str]]) -> PassageScore:
    """Check these texts together, and if something is wrong check each alone, to say where it is."""
    found = await judge.check_content(Excerpt(texts[0][0], "scene", "\n".join(text for _, text in texts)))
    for text in texts if found.faults and len(texts) > 1 else ():
        if (alone := await _check_other_texts(judge, [text])).faults:
            return alone
    return found


def _grouped(texts: Iterable[tuple[str, str]]) -> list[list[tuple[str, str]]]:
    """Gather named texts, in order, into groups that are short enough to be judged together."""
    groups: list[list[tuple[str, str]]] = []
    for name, text in texts:
        if not groups or sum(len(other) for _, other in groups[-1]) + len(text) > _TOGETHER:
            groups.append([])
        groups[-1].append((name, text))
    return groups
