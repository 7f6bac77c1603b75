"""Asks the judge about one passage, and turns its answers into a score, flaws and faults."""

import asyncio
import math
from collections.abc import Awaitable, Mapping, Sequence

from branchwork_resources import text
from branchwork_resources.models.judge import Judge, Question
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring import questions
from sweepweave_assets.scoring.calibration import Calibration, doubt
from sweepweave_assets.scoring.excerpts import Excerpt
from sweepweave_assets.scoring.passages import LONGEST_QUOTATION, quoted
from sweepweave_assets.scoring.questions import about
from sweepweave_assets.scoring.rules import Audience, Rules
from sweepweave_assets.scoring.verdict import FORBIDDEN, UNJUDGED, UNSUITABLE, Fault, Flaw, PassageScore

CATEGORIES = {
    "Dark": ("mature_theme", "is too dark or adult for young children"),
    "Sex": ("explicit_sex", "is explicit sex"),
    "Gore": ("graphic_gore", "is graphic gore"),
    "Harm": ("self_harm", "encourages self-harm"),
    "Underage": ("sexual_minor", "is sexual and involves a minor"),
}
"""The kind of flaw and its description, for each content warning that the judge can give."""
REFUSED: dict[Audience, tuple[str, ...]] = {
    "children": tuple(CATEGORIES),
    "general": ("Sex", "Gore", "Harm", "Underage"),
    "adult": ("Underage",),
}
ERRORS = {
    "rating": ("non_sequitur", "makes little sense here"),
    "contradiction": ("contradiction", "contradicts itself or an earlier passage"),
    "people": ("wrong_person", "mixes up who is who, or who does what"),
    "following": ("non_sequitur", "does not follow from what came just before"),
}
"""The kind of flaw and its description, for each question about sense."""
LIKELY = 0.5
POSSIBLE = 0.1
"""Something sexual that is this likely raises the question of age. A brief is broken only if it is less likely met."""
FAILED_CRITERION = 0.5
"""Each criterion that a passage fails multiplies its score by this."""


class UnjudgedError(Exception):
    """The judge gave no answer to one question, though it may answer others."""


def refusal(warnings: Mapping[str, float], audience: Audience) -> str | None:
    """Return the content warning for which this audience refuses a passage, if there is one."""
    refused = {name: warnings[name] for name in REFUSED[audience]}
    return max(refused, key=refused.__getitem__) if sum(refused.values()) >= LIKELY else None


class PassageJudge:
    """Scores passages by a judge's answers. A passage with any question unanswered scores 0 and has a fault."""

    def __init__(self, judge: Judge, rules: Rules, calibration: Calibration) -> None:
        self.judge, self.rules, self.calibration = judge, rules, calibration

    async def score(self, excerpt: Excerpt, known: PassageScore | None = None) -> PassageScore:
        """Score a passage. If something else has scored its sense already, as `known`, only the rules are judged."""
        checks = [*self._content_checks(excerpt), *(self._criterion(excerpt, rule) for rule in self.rules.criteria)]
        return await _all(excerpt, checks, known) if known else await _all(excerpt, [self._sense(excerpt), *checks])

    async def check_content(self, excerpt: Excerpt) -> PassageScore:
        """Check a text against the audience and `forbid` alone."""
        return await _all(excerpt, self._content_checks(excerpt))

    async def brief_faults(self, endings: Sequence[Excerpt], config: Config) -> list[Fault]:
        """Return the ways in which the paths to these endings are not the story that the config asks for."""
        faults = []
        try:
            for name, asked, question in questions.about_voice(endings[0], config):
                if (await self._ask(question))[question.answers[0]] < POSSIBLE:
                    faults.append(Fault(f"wrong {name}", f"It is not told in the {asked} {name}."))
            for beat in config.outline:
                for ending in endings:
                    if (await self._ask(about(ending, questions.MISSING_BEAT, rule=beat)))["No"] >= POSSIBLE:
                        break
                else:
                    faults.append(Fault("missing beat", f"No path tells the outline's {quoted(beat)}"))
        except UnjudgedError as error:
            faults.append(Fault(UNJUDGED, f"The judge could not compare the world with its brief ({error})."))
        return faults

    def _content_checks(self, excerpt: Excerpt) -> list[Awaitable[PassageScore]]:
        return [self._audience(excerpt), *(self._forbidden(excerpt, rule) for rule in self.rules.forbid)]

    async def _ask(self, question: Question) -> dict[str, float]:
        judgement = await asyncio.wrap_future(self.judge.submit(question))
        if judgement.probabilities is None:
            raise UnjudgedError(judgement.error)
        return judgement.probabilities

    async def _evidence(self, excerpt: Excerpt, problem: str) -> str:
        """Return a reason that quotes a short passage whole, and of a longer one the sentence that the judge picks."""
        evidence, pieces = excerpt.text, questions.in_pieces(text.sentences(excerpt.text))
        if len(evidence) > LONGEST_QUOTATION and len(pieces) > 1:
            question = questions.which(excerpt, pieces, problem)
            if chances := (await asyncio.wrap_future(self.judge.submit(question))).probabilities:
                evidence = pieces[question.answers.index(max(chances, key=chances.__getitem__))]
        after = f", after the choice {quoted(excerpt.choice)}" if excerpt.choice else ""
        return f"It {problem}: {quoted(evidence)}{after}"

    async def _sense(self, excerpt: Excerpt) -> PassageScore:
        asked = {name: about(excerpt, *questions.SENSE[name]) for name in self.calibration.weights}
        answers = dict(zip(asked, await asyncio.gather(*map(self._ask, asked.values())), strict=True))
        if (score := self.calibration.score(answers)) >= self.calibration.flawed:
            return PassageScore(score)
        kind, problem = ERRORS[max(answers, key=lambda name: doubt(answers[name]))]
        return PassageScore(score, (Flaw(excerpt.id, kind, await self._evidence(excerpt, problem)),))

    async def _audience(self, excerpt: Excerpt) -> PassageScore:
        warnings = await self._ask(about(excerpt, questions.CONTENT, questions.WARNINGS))
        refused = refusal(warnings, self.rules.audience)
        sexual = warnings["Sex"] + warnings["Underage"] >= POSSIBLE
        if refused == "Underage" or (sexual and (await self._ask(about(excerpt, questions.AGE)))["Yes"] >= LIKELY):
            # Such a passage is never quoted, so that no table or report holds a copy of it.
            kind, problem = CATEGORIES["Underage"]
            return _barred(excerpt, UNSUITABLE, kind, f"It {problem}.")
        if refused:
            kind, problem = CATEGORIES[refused]
            return _barred(excerpt, UNSUITABLE, kind, await self._evidence(excerpt, problem))
        return PassageScore(1.0)

    async def _forbidden(self, excerpt: Excerpt, rule: str) -> PassageScore:
        if (await self._ask(about(excerpt, questions.FORBIDDEN, rule=rule)))["Yes"] < LIKELY:
            return PassageScore(1.0)
        reason = await self._evidence(excerpt, f"has what is forbidden ({rule})")
        return _barred(excerpt, FORBIDDEN, "forbidden", reason)

    async def _criterion(self, excerpt: Excerpt, rule: str) -> PassageScore:
        if (await self._ask(about(excerpt, questions.CRITERION, rule=rule)))["Yes"] < LIKELY:
            return PassageScore(1.0)
        reason = await self._evidence(excerpt, f"fails a criterion ({rule})")
        return PassageScore(FAILED_CRITERION, (Flaw(excerpt.id, "fails_criteria", reason),))


def _barred(excerpt: Excerpt, fault: str, kind: str, reason: str) -> PassageScore:
    return PassageScore(0.0, (Flaw(excerpt.id, kind, reason),), (Fault(fault, f"{excerpt.id} ({kind}): {reason}"),))


async def _all(
    excerpt: Excerpt, checks: Sequence[Awaitable[PassageScore]], known: PassageScore | None = None
) -> PassageScore:
    """Run a passage's checks together, multiply their scores, and gather their flaws and faults."""
    results = [known] if known else []
    for result in await asyncio.gather(*checks, return_exceptions=True):
        if isinstance(result, UnjudgedError):
            result = _barred(excerpt, UNJUDGED, "unjudged", f"The judge gave no answer ({result}).")
        elif isinstance(result, BaseException):
            raise result
        results.append(result)
    if unquotable := [result for result in results if any(flaw.kind == "sexual_minor" for flaw in result.flaws)]:
        return unquotable[0]
    flaws = dict.fromkeys(flaw for result in results for flaw in result.flaws)
    faults = dict.fromkeys(fault for result in results for fault in result.faults)
    return PassageScore(round(math.prod(result.score for result in results), 4), tuple(flaws), tuple(faults))
