"""Chooses each step's reply: a step is asked again after a failure, and rewritten while it has a flaw."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from branchwork_resources.models.language import Message
from sweepweave_assets.generation.appraisal import Appraisal
from sweepweave_assets.story import Draft, Step

RETRIES = 1
"""How many more times a step is asked for after a reply that failed, was cut off, or has an obvious fault."""


def step_of(candidate: str) -> str:
    """Return the step that a candidate answers. Those of `scene_2` are called `scene_2`, `scene_2#2` and so on."""
    return candidate.partition("#")[0]


class Revision:
    """Chooses the best try at each step of a draft. With no `rewrites`, that is the first usable one, unscored."""

    def __init__(self, draft: Draft, rewrites: int, appraisals: Mapping[str, Appraisal]) -> None:
        self.draft, self.rewrites, self.appraisals = draft, rewrites, appraisals
        self.chosen: dict[str, str] = {}

    def candidates(self, step_id: str) -> list[str]:
        """Return the names of all the tries that a step may have, in order."""
        return [step_id, *(f"{step_id}#{number + 2}" for number in range(self.rewrites + RETRIES))]

    def unscored(self, replies: Mapping[str, str]) -> list[str]:
        """Return the names of the replies that must be scored before their steps can go on."""
        return [name for name in replies if name not in self.appraisals] if self.rewrites else []

    def pending(self, replies: Mapping[str, str], failed: Collection[str]) -> dict[str, Step]:
        """Keep the best reply for each step that needs no more tries, and return the tries to ask for next."""
        while True:
            wanted, settled, unscored = {}, len(self.chosen), self.unscored(replies)
            for step in self.draft.pending(in_order=bool(self.rewrites)):
                names = self.candidates(step.id)
                written = [name for name in names if name in replies]
                untried = [name for name in names if name not in replies and name not in failed]
                if any(name in unscored for name in written):
                    continue
                usable = [name for name in written if not step.blunders(replies[name])]
                best = max(usable or written, key=self._merit, default=None)
                if untried and not usable:
                    wanted[untried[0]] = _with_feedback(step, "", step.blunders(replies[best])) if best else step
                elif best and untried and len(written) <= self.rewrites and self.appraisals[best].flaws:
                    wanted[untried[0]] = _with_feedback(step, replies[best], self.appraisals[best].flaws)
                elif best:
                    self.chosen[step.id], self.draft.replies[step.id] = best, replies[best]
            if len(self.chosen) == settled:
                return wanted

    def _merit(self, candidate: str) -> tuple[int, float]:
        """Return a key that ranks a try higher for having fewer flaws, and then for a higher score."""
        appraisal = self.appraisals.get(candidate, Appraisal(0, ()))
        return -len(appraisal.flaws), appraisal.score


def _with_feedback(step: Step, reply: str, flaws: Sequence[str]) -> Step:
    """Return the step with a note that lists the flaws of its last try and asks for another.

    A reply that copied something is not quoted, since the model would copy it again.
    """
    *earlier, request = step.messages
    quoted, listed = f"It was:\n{reply.strip()}\n\n" * bool(reply), "\n".join(f"- {flaw}" for flaw in flaws)
    again = f"A first try was refused. {quoted}Its flaws:\n{listed}\n\nWrite it again without them."
    return replace(step, messages=[*earlier, Message(role="user", content=f"{request['content']}\n\n{again}")])
