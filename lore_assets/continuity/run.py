"""Check lines and unsigned text against the rest of their story, both before and after them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from branchwork_resources.progress import track
from lore_assets.asking import JudgeSource
from lore_assets.continuity import questions
from lore_assets.continuity.candidates import Candidates
from lore_assets.continuity.excerpts import Cast, Excerpt
from lore_assets.errors import QuestionRefused
from lore_assets.name_model import NameModel
from lore_assets.search.index import StoryIndex
from lore_assets.store import contradictions, entries, lines, stories
from lore_assets.store.contradictions import Contradiction


@dataclass(frozen=True)
class Checker:
    """The continuity check. The judge is opened only when there is something to ask it."""

    index: StoryIndex
    name_model: NameModel
    judge: JudgeSource

    def check_lines(self, story_id: str, line_ids: Collection[int] | None = None) -> int:
        """Check those of the given lines, or of all, that are new or changed. Return how many those were."""
        database = self.index.database
        with database.read() as db:
            unchecked = lines.awaiting_ids(db, story_id, "checked")
            due = lines.existing(db, story_id, unchecked if line_ids is None else unchecked.intersection(line_ids))
        refused = None
        for line_id in track([line.id for line in due], f"{story_id}: checks", len(due)):
            try:
                self._check_line(story_id, line_id)
            except QuestionRefused as error:
                refused = error
        if refused:
            raise refused
        return len(due)

    def check_text(self, story_id: str, text: str, after_line_id: int | None = None) -> list[Contradiction]:
        """Return what a text would contradict if it were signed after a line, or at the end. Nothing is stored."""
        candidates = self._candidates(story_id)
        with self.index.database.read() as db:
            place = lines.place_after(db, story_id, after_line_id) + 0.5
        found = [one for own in candidates.excerpts_of(text, None, place) for one in self._against(candidates, own, [])]
        with self.index.database.read() as db:
            return contradictions.undismissed(db, story_id, dict.fromkeys(found))

    def _check_line(self, story_id: str, line_id: int) -> None:
        """Check one line as it stands now, and replace the contradictions that are stored for it."""
        database, candidates = self.index.database, self._candidates(story_id)
        with database.read() as db:
            [*current], stored = lines.existing(db, story_id, [line_id]), contradictions.involving(db, line_id)
            others = lines.existing(db, story_id, {other_id for _, other_id, _ in stored})
        for line in current:
            theirs = candidates.excerpts_at([other.line_number for other in others])
            found: list[Contradiction] = []
            for own in candidates.excerpts_of(line.line_text, line.id, line.line_number):
                known = [other for other in theirs if (own.sentence, other.line_id, other.sentence) in stored]
                try:
                    found += self._against(candidates, own, known)
                except QuestionRefused as error:
                    raise QuestionRefused(f"Line {line.line_number} is still unchecked. {error}") from None
            with database.write() as db:
                stories.get(db, story_id)
                if lines.record_reading(db, [line], "checked"):
                    contradictions.record(db, story_id, line.id, list(dict.fromkeys(found)))

    def _candidates(self, story_id: str) -> Candidates:
        """Return a new search of the story for passages to compare, which knows the story's current names."""
        with self.index.database.read() as db:
            lore = entries.listed(db, story_id)
        return Candidates(self.index, story_id, Cast(lore, self.name_model))

    def _against(self, candidates: Candidates, own: Excerpt, known: Collection[Excerpt]) -> Iterator[Contradiction]:
        """Yield an excerpt's contradictions, at most one with each line. `known` are those it had before an edit."""
        found: dict[int | None, Contradiction] = {}
        for death in questions.confirmed_deaths(self.judge, list(candidates.deaths(own, known))):
            other = death.later if death.told == own else death.told
            # Dismissing a death hides all that follows its `fact`, and unsigned text is never the fact.
            is_shown_as_death = bool(own.line_id) or other == death.told
            found.setdefault(other.line_id, _contradiction(own, other, is_death=is_shown_as_death))
        remaining = questions.remaining_conflicts(self.judge, own, known)
        for other in remaining + questions.new_conflicts(self.judge, own, candidates.related(own)):
            found.setdefault(other.line_id, _contradiction(own, other, is_death=False))
        yield from found.values()


def _contradiction(own: Excerpt, other: Excerpt, *, is_death: bool) -> Contradiction:
    """Build a contradiction whose `fact` is the earlier excerpt. Unsigned text is always the `statement`."""
    fact, statement = (own, other) if own.line_id and own.place < other.place else (other, own)
    return Contradiction(
        statement=statement.sentence,
        fact=fact.sentence,
        is_death=is_death,
        fact_line_id=fact.line_id or 0,
        fact_line_number=int(fact.place),
        line_id=statement.line_id,
        line_number=statement.line_id and int(statement.place),
    )
