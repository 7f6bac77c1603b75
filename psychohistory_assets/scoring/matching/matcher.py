"""Decide whether a predicted event is the one that happened, and merge predictions that repeat each other."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.entailment import SURE, infer
from branchwork_resources.models.judge import Judge, Question
from psychohistory_assets.cases.case import wording
from psychohistory_assets.scoring.matching.catch_alls import find_catch_alls
from psychohistory_assets.scoring.matching.embeddings import cosines, embed
from psychohistory_assets.scoring.scored import Match

INSTRUCTIONS = (
    "You check a forecast against the news. Answer Yes if the forecast names the same event, with the same actors and "
    "the same result, even in other words or with less detail. Answer No if it differs in who did what, is another "
    "step of the story, or is so vague that it would be true whatever had happened. Reply with one word."
)
ENTAILMENT = "entailment"
"""Given in place of a judge's name, this has the small entailment model compare events, so that no judge is loaded."""
SAME = 0.95
"""The judge's probability of Yes that makes a match. It is high because few real predictions come true."""
ON_TOPIC, WORTH_MERGING = 0.35, 0.55
"""The least cosines at which the judge is asked about a prediction and an outcome, and about two predictions."""


@dataclass(frozen=True)
class Pair:
    """A prediction and what happened. `rivals` are what was already known, and what might have happened instead."""

    actual: str
    predicted: str
    rivals: tuple[str, ...] = ()


class Matcher(ExitStack):
    """Matches events by their wording, or else by the judge, which is opened when first needed and closed with this."""

    def __init__(self, models: Models, judge_model: str | None = None) -> None:
        super().__init__()
        self.models, self._judge_model = models, judge_model

    def match(self, pairs: Sequence[Pair]) -> list[Match | None]:
        """Return how each prediction matches its actual event, or None where it does not.

        A vague prediction is never put to the judge, which passes about half of them. A prediction that also matches
        one of its rivals has predicted nothing.
        """
        found: dict[Pair, Match] = {pair: "exact" for pair in pairs if wording(pair.actual) == wording(pair.predicted)}
        near = self._on_topic([pair for pair in dict.fromkeys(pairs) if pair not in found])
        vague = find_catch_alls(self.models, [pair.predicted for pair in near], [pair.actual for pair in near])
        same = self._judged_same([pair for pair, is_vague in zip(near, vague, strict=True) if not is_vague])
        rivals = {pair: [Pair(rival, pair.predicted) for rival in pair.rivals] for pair in same}
        also_true = set(self._judged_same(self._on_topic([rival for each in rivals.values() for rival in each])))
        found |= {pair: "semantic" for pair in same if also_true.isdisjoint(rivals[pair])}
        return [found.get(pair) for pair in pairs]

    def merge_repeats(self, masses: Mapping[str, float]) -> dict[str, float]:
        """Return each distinct event with the total probability of its wordings. The order given does not matter."""
        events = sorted(masses, key=lambda event: (-round(masses[event], 12), event))
        first = {wording(event): event for event in reversed(events)}
        leader = {event: first[wording(event)] for event in events}
        close = self._nearest_earlier([event for event in events if leader[event] == event])
        one_way = self.match([Pair(earlier, later) for earlier, later in close])
        other_way = self.match([Pair(later, earlier) for earlier, later in close])
        for (earlier, later), *kinds in zip(close, one_way, other_way, strict=True):
            if any(kinds):
                leader[later] = leader[earlier]
        merged: dict[str, float] = {}
        for event in events:
            kept = leader[leader[event]]
            merged[kept] = merged.get(kept, 0) + masses[event]
        return merged

    @cached_property
    def judge(self) -> Judge:
        """The judge that was named, or else the one in the settings."""
        named = {"judge_model": self._judge_model} if self._judge_model else {}
        return self.enter_context(Models(self.models.settings.model_copy(update=named)).judge())

    def _on_topic(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Keep the pairs whose predicted and actual events have similar enough embeddings."""
        likeness = cosines(self.models, [(pair.actual, pair.predicted) for pair in pairs])
        return [pair for pair, cosine in zip(pairs, likeness, strict=True) if cosine >= ON_TOPIC]

    def _judged_same(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Return the pairs whose prediction names the same event as the actual one."""
        if self._judge_model == ENTAILMENT:
            inferences = infer([(pair.actual, pair.predicted) for pair in pairs])
            return [pair for pair, inference in zip(pairs, inferences, strict=True) if inference.entailment >= SURE]
        asked = [
            Question(f"News: {pair.actual}", f"Forecast: {pair.predicted}\nSame event?", instructions=INSTRUCTIONS)
            for pair in pairs
        ]
        verdicts = []
        for judgement in self.judge.ask(asked) if asked else ():
            if judgement.probabilities is None:
                raise BranchworkError(f"The judge gave no verdict ({judgement.error}); check it, or name another.")
            verdicts.append(judgement.probabilities["Yes"] >= SAME)
        return list(compress(pairs, verdicts))

    def _nearest_earlier(self, events: list[str]) -> list[tuple[str, str]]:
        """Pair each event with the most similar one before it, if that is similar enough."""
        if len(events) < 2:
            return []
        vectors, close = embed(self.models, events), []
        for index in range(1, len(events)):
            likeness = vectors[:index] @ vectors[index]
            if likeness.max() >= WORTH_MERGING:
                close.append((events[int(likeness.argmax())], events[index]))
        return close
