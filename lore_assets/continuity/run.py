"""Check lines and unsigned text against the rest of their story, both before and after them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain

from branchwork_resources.progress import track
from lore_assets.asking import JudgeSource
from lore_assets.continuity.candidates import Candidates, Clash, Placed, Return
from lore_assets.continuity.questions import is_confirmed
from lore_assets.continuity.sentences import Cast
from lore_assets.errors import QuestionRefused
from lore_assets.name_model import NameModel
from lore_assets.search.index import StoryIndex
from lore_assets.store import contradictions, entries, lines, stories
from lore_assets.store.contradictions import Contradiction


@dataclass(frozen=True)
class Checker:
    """The continuity check. The judge is opened only when there is a candidate for it."""

    index: StoryIndex
    name_model: NameModel
    judge: JudgeSource

    def check_lines(self, story_id: str, line_ids: Collection[int] | None = None) -> int:
        """Check those of the given lines, or of all, that are new or changed. Return how many those were."""
        database, candidates = self.index.database, self._candidates(story_id)
        with database.read() as db:
            unchecked = lines.awaiting_ids(db, story_id, "checked")
            due = lines.existing(db, story_id, unchecked if line_ids is None else unchecked.intersection(line_ids))
        refused = None
        for line in track(due, f"{story_id}: checks", len(due)):
            with database.read() as db:
                standing = contradictions.involving(db, line.id)
            own = candidates.sentences(line.line_text, line.id, line.line_number)
            try:
                found = [one for placed in own for one in self._against(candidates, placed, standing)]
            except QuestionRefused as error:
                refused = QuestionRefused(f"Line {line.line_number} is still unchecked. {error}")
                continue
            with database.write() as db:
                stories.get(db, story_id)
                if lines.record_reading(db, [line], "checked"):
                    contradictions.record(db, story_id, line.id, found)
        if refused:
            raise refused
        return len(due)

    def check_text(self, story_id: str, text: str, after_line_id: int | None = None) -> list[Contradiction]:
        """Return what a text would contradict if it were signed after a line, or at the end. Nothing is stored."""
        candidates = self._candidates(story_id)
        with self.index.database.read() as db:
            place = lines.place_after(db, story_id, after_line_id) + 0.5
        found = [one for own in candidates.sentences(text, None, place) for one in self._against(candidates, own)]
        with self.index.database.read() as db:
            return contradictions.undismissed(db, story_id, found)

    def _candidates(self, story_id: str) -> Candidates:
        with self.index.database.read() as db:
            lore = entries.listed(db, story_id)
        return Candidates(self.index, story_id, Cast(lore, self.name_model))

    def _against(
        self,
        candidates: Candidates,
        own: Placed,
        standing: Collection[tuple[str, int, str]] = (),
    ) -> Iterator[Contradiction]:
        """Yield at most one contradiction of a sentence with each other line. Those in `standing` are tested again."""
        theirs = {(line_id, other) for sentence, line_id, other in standing if sentence == own.sentence.text}
        in_their_lines = candidates.in_lines({line_id for line_id, _ in theirs})
        known = [other for other in in_their_lines if (other.line_id, other.sentence.text) in theirs]
        answered = set()
        again = (clash for other in known for clash in candidates.clashes_between(own, other))
        for candidate in chain[Clash | Return](candidates.returns(own, known), again, candidates.clashes(own)):
            other = candidate.later if candidate.earlier == own else candidate.earlier
            if other.line_id not in answered and is_confirmed(self.judge, candidate):
                answered.add(other.line_id)
                # Unsigned text is always the statement, since it has no line to be shown by.
                fact, statement = (candidate.earlier, candidate.later) if own.line_id else (other, own)
                yield Contradiction(
                    statement=statement.sentence.text,
                    fact=fact.sentence.text,
                    is_death=isinstance(candidate, Return) and fact == candidate.earlier,
                    fact_line_id=fact.line_id or 0,
                    fact_line_number=int(fact.place),
                    line_id=statement.line_id,
                    line_number=statement.line_id and int(statement.place),
                )
