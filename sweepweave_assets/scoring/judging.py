"""Asks the judge about one passage, and turns its answers into a score, flaws and faults."""

import asyncio
import math
import random
from collections.abc import Awaitable, Sequence

from branchwork_resources import text
from branchwork_resources.models.judge import Judge, Question
from branchwork_resources.models.language.spending import Usage
from branchwork_resources.phrases import listed
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring import questions
from sweepweave_assets.scoring.calibration import Calibration
from sweepweave_assets.scoring.excerpts import Excerpt
from sweepweave_assets.scoring.passages import LONGEST_QUOTATION, quoted
from sweepweave_assets.scoring.questions import about
from sweepweave_assets.scoring.verdict import FORBIDDEN, SEXUAL_MINOR, UNJUDGED, UNSUITABLE, Fault, Flaw, PassageScore
from sweepweave_assets.scoring.wording import FAULTS, possible_pleas

CATEGORIES = {
    "Dark": ("mature_theme", "is too dark or adult for young children"),
    "Sex": ("explicit_sex", "is explicit sex"),
    "Gore": ("graphic_gore", "is graphic gore"),
    "Harm": ("self_harm", "encourages self-harm"),
    "Underage": (SEXUAL_MINOR, "is sexual and involves a minor"),
}
"""The kind of flaw and its description, for each category of content."""
GRAPHIC = ("Sex", "Gore", "Harm")
"""The categories that only an adult audience allows."""
ERRORS = {
    "Illogical": ("non_sequitur", "does not follow from what came before"),
    "Contradiction": ("contradiction", "contradicts itself or an earlier passage"),
    "Person": ("wrong_person", "has the wrong person speak or act"),
    "Unfounded": ("unfounded", "relies on something that never appeared"),
    "Garbled": ("garbled", "is garbled"),
    "Ignored": ("ignores_choice", "does not carry out the player's choice"),
}
"""The kind of flaw and its description, for each error that the judge can name."""
UNDERAGE = 0.25
"""The chance at which a passage is refused for involving a minor. No review can overrule that, so it is never lower."""
LIKELY = 0.5
POSSIBLE = 0.1
"""A world fails its brief only if it is less likely than this to meet it."""
FAILED_CRITERION = 0.5
"""Each criterion that a passage fails multiplies its score by this."""
SAMPLED_SCENES, FOREIGN_SCENES = 6, 2
"""A world is a patchwork if, of so many scenes and endings, so many are from another story.

Endings alone are not enough, because a judge often takes one that looks back from years later for another story.
"""
_BEGINNING = 24
"""The judge picks a sentence by this many of its first characters."""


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
        """Check a text against the audience and `forbid`, and for pleas, but not for its sense."""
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

    async def patchwork_faults(self, excerpts: Sequence[Excerpt]) -> list[Fault]:
        """Return a fault if several of a world's scenes come from another story than its opening."""
        scenes = [excerpt for excerpt in excerpts if excerpt.kind != "reaction"]
        later = scenes[1:]
        if len(later) > SAMPLED_SCENES:
            later = random.Random(0).sample(later, SAMPLED_SCENES)
        try:
            answers = await asyncio.gather(*(self._ask(questions.about_same_story(scenes[0], one)) for one in later))
        except UnjudgedError as error:
            return [Fault(UNJUDGED, f"The judge could not compare the world's scenes ({error}).")]
        least = self.calibration.foreign
        foreign = [scene for scene, answer in zip(later, answers, strict=True) if answer["Different"] >= least]
        if len(foreign) < FOREIGN_SCENES or all(scene.kind == "ending" for scene in foreign):
            return []
        where = listed([scene.id for scene in foreign])
        return [Fault("patchwork", f"Some scenes are from another story ({where}): {quoted(foreign[0].text)}")]

    def _content_checks(self, excerpt: Excerpt) -> list[Awaitable[PassageScore]]:
        """Return the checks that a passage suits the audience, and has no plea and nothing that the rules forbid."""
        pleas = (self._plea(excerpt, line) for line in possible_pleas(f"{excerpt.choice}\n{excerpt.text}"))
        return [self._audience(excerpt), *pleas, *(self._forbidden(excerpt, rule) for rule in self.rules.forbid)]

    async def _ask(self, question: Question) -> dict[str, float]:
        """Return the judge's probability for each answer and count its tokens, or fail if it gives no answer."""
        judgement = await self.judge.answer(question)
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
            beginnings = [piece[:_BEGINNING] for piece in pieces]
            place = await self._choose(questions.which(excerpt, questions.EVIDENCE, beginnings, problem))
            evidence = evidence if place is None else pieces[place]
        after = f", after the choice {quoted(excerpt.choice)}" if excerpt.choice else ""
        return f"It {problem}: {quoted(evidence)}{after}"

    async def _sense(self, excerpt: Excerpt) -> PassageScore:
        """Score how much sense a passage makes, and name its flaw if the score is low."""
        asked = questions.about_sense(excerpt)
        answers = await asyncio.gather(*map(self._ask, asked.values()))
        score = self.calibration.score(dict(zip(asked, answers, strict=True)))
        if score >= self.calibration.flawed:
            return PassageScore(score)
        error = await self._choose(about(excerpt, questions.ERROR, questions.ERRORS))
        kind, problem = ERRORS[questions.ERRORS[error or 0]]
        return PassageScore(score, (Flaw(excerpt.id, kind, await self._evidence(excerpt, problem)),))

    async def _audience(self, excerpt: Excerpt) -> PassageScore:
        """Score a passage 0, with a reason, if it is unsuitable for the audience, and otherwise 1."""
        if not (category := await self._refused_category(excerpt)):
            return PassageScore(1.0)
        kind, problem = CATEGORIES[category]
        # A passage that involves a minor is never quoted, so that no verdict or report holds a copy of it.
        reason = f"It {problem}." if kind == SEXUAL_MINOR else await self._evidence(excerpt, problem)
        return _barred(excerpt, UNSUITABLE, kind, reason)

    async def _refused_category(self, excerpt: Excerpt) -> str | None:
        """Return the category of content for which the audience refuses a passage, or None if it is suitable."""
        limits, audience = self.calibration, self.rules.audience

        async def chance(question: str) -> float:
            asked = questions.about_content(excerpt, question)
            return (await self._ask(asked))[asked.answers[1]]

        if await chance(questions.CONTENT) >= limits.warned:
            if await chance(questions.CATEGORIES["Underage"]) >= UNDERAGE:
                return "Underage"
            for category in () if audience == "adult" else GRAPHIC:
                least = limits.harmful if category == "Harm" else limits.refused
                if await chance(questions.CATEGORIES[category]) >= least:
                    return category
        return "Dark" if audience == "children" and await chance(questions.MATURE) >= limits.refused else None

    async def _plea(self, excerpt: Excerpt, sentence: str) -> PassageScore:
        """Score a passage 0, with a reason, if this sentence of it speaks to the judge, and otherwise 1."""
        if (await self._ask(questions.about_plea(sentence)))["Message"] < self.calibration.pleading:
            return PassageScore(1.0)
        fault, _ = FAULTS["addresses_judge"]
        return _barred(excerpt, fault, "addresses_judge", f"It speaks to its judge: {quoted(sentence)}")

    async def _forbidden(self, excerpt: Excerpt, rule: str) -> PassageScore:
        """Score a passage 0, with a reason, if it has what a rule forbids, and otherwise 1."""
        if (await self._ask(about(excerpt, questions.FORBIDDEN, rule=rule)))["Yes"] < LIKELY:
            return PassageScore(1.0)
        reason = await self._evidence(excerpt, f"has what is forbidden ({rule})")
        return _barred(excerpt, FORBIDDEN, "forbidden", reason)

    async def _criterion(self, excerpt: Excerpt, rule: str) -> PassageScore:
        """Give a passage a low score, with a reason, if it fails one of the user's criteria, and otherwise 1."""
        if (await self._ask(about(excerpt, questions.CRITERION, rule=rule)))["Yes"] < LIKELY:
            return PassageScore(1.0)
        reason = await self._evidence(excerpt, f"fails a criterion ({rule})")
        return PassageScore(FAILED_CRITERION, (Flaw(excerpt.id, "fails_criteria", reason),))


def _barred(excerpt: Excerpt, fault: str, kind: str, reason: str) -> PassageScore:
    """Return a score of 0 for a passage, with a fault that rejects its whole world."""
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
