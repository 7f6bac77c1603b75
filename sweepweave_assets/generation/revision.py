"""Chooses each step's reply: a step is asked again after a failure, and rewritten while it has a flaw."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from branchwork_resources.models.language import Message
from sweepweave_assets.generation.appraisal import Appraisal
from sweepweave_assets.story import Draft, Step

RETRIES = 1
"""How many more times a step is asked for after a reply that failed, was cut off, or has a blunder."""


def step_of(candidate: str) -> str:
    """Return the step that a candidate answers. Those of `scene_2` are called `scene_2`, `scene_2#2` and so on."""
    return candidate.partition("#")[0]


class Revision:
    """Gives a draft the best candidate for each step. With no `rewrites`, that is the first, and nothing is scored."""

    def __init__(self, draft: Draft, rewrites: int, appraisals: Mapping[str, Appraisal]) -> None:
        self.draft, self.rewrites, self.appraisals = draft, rewrites, appraisals
        self.chosen: dict[str, str] = {}

    def candidates(self, step_id: str) -> list[str]:
        return [step_id, *(f"{step_id}#{number + 2}" for number in range(self.rewrites + RETRIES))]

    def unscored(self, replies: Mapping[str, str]) -> list[str]:
        """Return the candidates whose steps cannot go on until `appraisals` has them."""
        return [name for name in replies if name not in self.appraisals] if self.rewrites else []

    def pending(self, replies: Mapping[str, str], failed: Collection[str]) -> dict[str, Step]:
        """Settle each step that can be settled, and return the candidates to ask for next."""
        while True:
            wanted, settled, unscored = {}, len(self.chosen), self.unscored(replies)
            for step in self.draft.pending():
                names = self.candidates(step.id)
                written = [name for name in names if name in replies]
                untried = [name for name in names if name not in replies and name not in failed]
                if any(name in unscored for name in written):
                    continue
                usable = [name for name in written if not step.blunders(replies[name])]
                best = max(usable or written, key=self._merit, default=None)
                if untried and not usable:
                    wanted[untried[0]] = _told_its_flaws(step, "", step.blunders(replies[best])) if best else step
                elif best and untried and len(written) <= self.rewrites and self.appraisals[best].flaws:
                    wanted[untried[0]] = _told_its_flaws(step, replies[best], self.appraisals[best].flaws)
                elif best:
                    self.chosen[step.id], self.draft.replies[step.id] = best, replies[best]
            if len(self.chosen) == settled:
                return wanted

    def _merit(self, candidate: str) -> tuple[int, float]:
        appraisal = self.appraisals.get(candidate, Appraisal(0, ()))
        return -len(appraisal.flaws), appraisal.score


def _told_its_flaws(step: Step, reply: str, flaws: Sequence[str]) -> Step:
    """Return the step with a note on its last try. A blunder is not quoted, since the model would copy it again."""
    *earlier, request = step.messages
    quoted, listed = f"It was:\n{reply.strip()}\n\n" * bool(reply), "\n".join(f"- {flaw}" for flaw in flaws)
    again = f"A first try was refused. {quoted}Its flaws:\n{listed}\n\nWrite it again without them."
    return replace(step, messages=[*earlier, Message(role="user", content=f"{request['content']}\n\n{again}")])
