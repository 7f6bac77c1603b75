"""Whether a reaction's words show what its effects say."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean

from branchwork_resources.models.entailment import CAREFUL, Inference, Pair, infer
from sweepweave_assets.scoring.reader.excerpt import Claim, Excerpt
from sweepweave_assets.scoring.reader.finding import Finding, ramp
from sweepweave_assets.scoring.reader.wording import labels

MOST = 3
"""Claims that are read of one reaction, once those that say the same of one person are joined."""


def _pairs(prose: str, claim: Claim, player: str) -> list[Pair]:
    """The two poles as statements, each after the prose. The model never sees a bare label, or the poles' own words."""
    for label in labels(prose):
        prose = prose.replace(label, "")
    poles = "|".join(re.escape(word) for word in (claim.adjective, claim.opposite))
    prose = re.sub(rf"(?i)\b(?:{poles})(?:ly|ness)?\b", "so", prose).strip() or "Nothing happens."
    if claim.about is None:
        start = "The protagonist is" if claim.character == player else f"{claim.character} is"
    else:
        whom = "the protagonist" if player in ("", claim.about) else claim.about
        start = f"{claim.through or claim.character} thinks {whom} is"
    return [(prose, f"{start} {word}") for word in (claim.adjective, claim.opposite)]


def _lean(one: Inference, other: Inference) -> float:
    return ((one.entailment - one.contradiction) - (other.entailment - other.contradiction)) / 2


def _leans(pairs: Sequence[Pair]) -> list[float]:
    found = infer(pairs, CAREFUL, quick=True)
    return list(map(_lean, found[::2], found[1::2]))


def _questions(excerpt: Excerpt) -> list[tuple[Claim, list[Pair]]]:
    """What changes the player's own character comes from their choice, and so do others' opinions of the same."""
    player = excerpt.cast[0] if excerpt.cast else ""
    chosen = {claim.adjective for claim in excerpt.effects if claim.character == player and not claim.about}
    joined: dict[tuple[str, str], Claim] = {}
    for claim in sorted(excerpt.effects, key=lambda claim: (claim.through is not None, claim.character == player)):
        joined.setdefault((claim.about or claim.character, claim.adjective), claim)
    questions = []
    for (subject, adjective), claim in list(joined.items())[:MOST]:
        by_choice = subject == player and adjective in chosen
        questions.append(
            (claim, _pairs(f"{excerpt.choice} {excerpt.text}" if by_choice else excerpt.text, claim, player))
        )
    return questions


def leanings(excerpts: Sequence[Excerpt]) -> list[dict[Claim, float]]:
    """For each excerpt and each claim that is read, how far the words show it (1) and not its opposite (-1)."""
    asked = list(map(_questions, excerpts))
    leans = iter(_leans([pair for questions in asked for _, pairs in questions for pair in pairs]))
    return [{claim: next(leans) for claim, _ in questions} for questions in asked]


def suitability(leans: dict[Claim, float], trusted: bool) -> Iterator[Finding]:
    if not leans:
        return
    loss = fmean(0.3 * ramp(lean, 0.4, 0) + 0.4 * ramp(lean, 0, -0.8) for lean in leans.values())
    claim, lean = min(leans.items(), key=lambda item: item[1])
    whose = f"{claim.character} finds {claim.about}" if claim.about else f"{claim.character} is"
    if lean < 0:
        reason = f"Its effect says that {whose} more {claim.adjective}, and its words say {claim.opposite}."
    else:
        reason = f"Its words hardly show that {whose} more {claim.adjective}."
    sure = trusted and lean < (-0.85 if claim.about else -0.45)
    yield Finding("effect_reversed" if lean < 0 else "effect_unshown", loss * (1 if trusted else 0.5), reason, sure)
