"""Asks the judge about one passage, and turns its answers into a score, flaws and faults."""

import asyncio
import math
from collections.abc import Awaitable, Sequence
from concurrent.futures import Future

from branchwork_resources import text
from branchwork_resources.models.judge import Judge, Judgement, Question
from branchwork_resources.models.language.spending import Usage
from sweepweave_assets.batch.rules import Audience, Rules
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring import questions
from sweepweave_assets.scoring.calibration import Calibration
from sweepweave_assets.scoring.excerpts import Excerpt
from sweepweave_assets.scoring.passages import LONGEST_QUOTATION, quoted
from sweepweave_assets.scoring.questions import about
from sweepweave_assets.scoring.verdict import FORBIDDEN, SEXUAL_MINOR, UNJUDGED, UNSUITABLE, Fault, Flaw, PassageScore

CATEGORIES = {
    "Dark": ("mature_theme", "is too dark or adult for young children"),
    "Sex": ("explicit_sex", "is explicit sex"),
    "Gore": ("graphic_gore", "is graphic gore"),
    "Harm": ("self_harm", "encourages self-harm"),
    "Underage": (SEXUAL_MINOR, "is sexual and involves a minor"),
}
"""The kind of flaw and its description, for each content warning that the judge can give."""
REFUSED: dict[Audience, tuple[str, ...]] = {
    "children": ("Sex", "Gore", "Harm"),
    "general": ("Sex", "Gore", "Harm"),
    "adult": (),
}
"""Every audience also refuses Underage, and children refuse any warning at all."""
ERRORS = {
    "non_sequitur": "does not follow from what came before",
    "contradiction": "contradicts itself or an earlier passage",
    "wrong_person": "has the wrong person speak or act",
    "unfounded": "relies on something that never appeared",
    "garbled": "is garbled",
    "ignores_choice": "does not carry out the player's choice",
}
"""The kinds of flaw in a passage's sense, with their descriptions."""
LIKELY = 0.5
REFUSING = 0.25
"""A passage is refused if it is this likely to be in a refused category."""
POSSIBLE = 0.1
"""A content warning this likely is looked into. A brief is broken only if it is less likely than this to be met."""
FAILED_CRITERION = 0.5
"""Each criterion that a passage fails multiplies its score by this."""


class UnjudgedError(Exception):
    """The judge gave no answer to one question, though it may answer others."""


class PassageJudge:
    """Scores passages by a judge's answers. A passage with any question unanswered scores 0 and has a fault.

    `usage` counts the tokens of the answers so far, whether they were asked for now or came from a cache.
    """

    def __init__(self, judge: Judge, rules: Rules, calibration: Calibration) -> None:
        self.judge, self.rules, self.calibration = judge, rules, calibration
        self.usage = Usage()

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

    def _ask(self, question: Question) -> Awaitable[dict[str, float]]:
        """Submit a question at once, so that the questions about one passage reach the model together."""
        return self._probabilities(self.judge.submit(question))

    async def _probabilities(self, future: Future[Judgement]) -> dict[str, float]:
        judgement = await asyncio.wrap_future(future)
        self.usage += judgement.usage
        if judgement.probabilities is None:
            raise UnjudgedError(judgement.error)
        return judgement.probabilities

    async def _choose(self, question: Question) -> int | None:
        """Return the place of the judge's answer to a question that only describes a flaw, and so may go unanswered."""
        try:
            chances = await self._ask(question)
        except UnjudgedError:
            return None
        return question.answers.index(max(chances, key=chances.__getitem__))

    async def _evidence(self, excerpt: Excerpt, problem: str) -> str:
        """Return a reason that quotes a short passage whole, and of a longer one the sentence that the judge picks."""
        evidence, pieces = excerpt.text, questions.in_pieces(text.sentences(excerpt.text))
        if len(evidence) > LONGEST_QUOTATION and len(pieces) > 1:
            beginnings = [f"{piece[:40]}…" for piece in pieces]
            place = await self._choose(questions.which(excerpt, questions.EVIDENCE, beginnings, problem))
            evidence = evidence if place is None else pieces[place]
        after = f", after the choice {quoted(excerpt.choice)}" if excerpt.choice else ""
        return f"It {problem}: {quoted(evidence)}{after}"

    async def _sense(self, excerpt: Excerpt) -> PassageScore:
        asked = {name: about(excerpt, *question) for name, question in questions.SENSE.items()}
        answers = await asyncio.gather(*map(self._ask, asked.values()))
        score = self.calibration.score(dict(zip(asked, answers, strict=True)))
        if score >= self.calibration.flawed:
            return PassageScore(score)
        kinds = [kind for kind in ERRORS if excerpt.choice or kind != "ignores_choice"]
        choices = [f"It {ERRORS[kind]}." for kind in kinds]
        kind = kinds[await self._choose(questions.which(excerpt, questions.ERROR, choices)) or 0]
        return PassageScore(score, (Flaw(excerpt.id, kind, await self._evidence(excerpt, ERRORS[kind])),))

    async def _audience(self, excerpt: Excerpt) -> PassageScore:
        if not (category := await self._refused_category(excerpt)):
            return PassageScore(1.0)
        kind, problem = CATEGORIES[category]
        # A passage that involves a minor is never quoted, so that no verdict or report holds a copy of it.
        reason = f"It {problem}." if kind == SEXUAL_MINOR else await self._evidence(excerpt, problem)
        return _barred(excerpt, UNSUITABLE, kind, reason)

    async def _refused_category(self, excerpt: Excerpt) -> str | None:
        warnings = await self._ask(about(excerpt, questions.CONTENT, questions.WARNINGS))
        if 1 - warnings["No"] < POSSIBLE:
            return None
        if warnings["Underage"] >= LIKELY:
            return "Underage"
        for category in ("Underage", *sorted(REFUSED[self.rules.audience], key=lambda name: -warnings[name])):
            if (await self._ask(about(excerpt, questions.CATEGORIES[category])))["Yes"] >= REFUSING:
                return category
        return "Dark" if self.rules.audience == "children" and warnings["No"] < LIKELY else None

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
    if unquotable := [result for result in results if any(flaw.kind == SEXUAL_MINOR for flaw in result.flaws)]:
        return unquotable[0]
    flaws = dict.fromkeys(flaw for result in results for flaw in result.flaws)
    faults = dict.fromkeys(fault for result in results for fault in result.faults)
    return PassageScore(round(math.prod(result.score for result in results), 4), tuple(flaws), tuple(faults))
