"""Ask the language model to describe an entry, and keep only what the entry's quotes support."""

import re
from dataclasses import dataclass

from branchwork_resources.models.entailment import infer
from branchwork_resources.models.language import Field, Form
from branchwork_resources.models.language.pattern import chars, one_of, repeat, sequence
from lore_assets import prose
from lore_assets.asking import Question
from lore_assets.entry import LoreEntry
from lore_assets.mentions import NameFinder
from lore_assets.roles import EXTRACTOR, Task

DESCRIPTION_WORDS = 24
LEAST_ENTAILMENT = 0.8
LEAST_SUPPORT = 0.5
"""The share of each clause's words that must be in the quotes. The entailment model alone lets a small detail pass."""

DESCRIBE = Task(
    EXTRACTOR,
    "You keep the lore of a story. Describe the named thing in one short sentence. Use the quotes' own words, and say "
    "nothing that they do not say.",
    (
        (
            "Quotes:\n- They rowed back to Quenby, the little port where nets hung drying along the quay.\n- Nobody in "
            "Quenby had trusted her since.\n\nDescribe Quenby.",
            "Description: Quenby is a little port where nets hang drying along the quay.\n",
        ),
        (
            "Quotes:\n- Fenwick, who had worked the ferry for forty years, lent Odile his boat.\n- “Be back by dark,” "
            "Fenwick grumbled.\n\nDescribe Fenwick.",
            "Description: Fenwick is a man who has worked the ferry for forty years, and lends Odile his boat.\n",
        ),
    ),
)

_WORD = one_of(repeat(chars(r"^ .\n"), 1, 24), "Mr.", "Mrs.", "Dr.", "St.")
_REST_OF_SENTENCE = sequence(repeat(sequence(" ", _WORD), 2, DESCRIPTION_WORDS), ".")
_CLAUSE_END = re.compile(r"(?:[,;]| (?=(?:and|but|who|whose|which|that|where|with|while|because) ))|\.$")
_EMPTY = frozenset(
    prose.content_stems("man woman person character figure someone place location thing item event story")
)


@dataclass(frozen=True)
class DescriptionRequest:
    """Builds the request for one entry's description, and checks the reply."""

    entry: LoreEntry

    @property
    def quotes(self) -> list[str]:
        """The story's sentences about the entry, each on one line."""
        return [" ".join(sentence.split()) for _, sentence in sorted(self.entry.quotes)]

    @property
    def subject(self) -> str:
        """The entry's name as a sentence would use it, with `the` if the story has that."""
        name = self.entry.entity_name
        takes_article = name.islower() or any(f"the {alias}" in q for q in self.quotes for alias in self.entry.names)
        return f"the {name}" if takes_article and not name.lower().startswith("the ") else name

    @property
    def opening(self) -> str:
        """The words with which the description must start, such as `Mara is`."""
        return f"{self.subject[0].upper()}{self.subject[1:]} is"

    @property
    def form(self) -> Form:
        """The required format of the reply: one sentence that starts with the set opening words."""
        return Form((Field("Description", sequence(self.opening, _REST_OF_SENTENCE)),))

    def question(self) -> Question:
        """Return the request for a one-sentence description, based on the entry's quotes."""
        listed = "\n".join(f"- {quote}" for quote in self.quotes)
        return Question(DESCRIBE.request(f"Quotes:\n{listed}\n\nDescribe {self.subject}.", form=self.form))

    def description(self, reply: str) -> str | None:
        """Return the reply up to the first clause that the quotes do not support, or None if nothing is left."""
        sentence = prose.whole_sentences(self.form.read(reply).get("Description", ""), 1)
        if not sentence.startswith(f"{self.opening} "):
            return None
        said = sentence.removeprefix(f"{self.opening} ")
        ends = [match.start() for match in _CLAUSE_END.finditer(said)]
        if len(said.split()) >= DESCRIPTION_WORDS:
            ends = ends[:-1]  # The form, and not the model, ended the last clause.
        premise = " ".join(map(self._by_full_name, self.quotes))
        kept = ""
        for end in ends:
            claim = said[:end].rstrip(" ,;")
            if not set(prose.content_stems(claim[len(kept) :])) - _EMPTY:
                continue
            if not self._is_worded(claim[len(kept) :], premise):
                break
            if infer([(premise, f"{self.opening} {claim}")], quick=True)[0].entailment < LEAST_ENTAILMENT:
                break
            kept = claim
        return f"{kept[0].upper()}{kept[1:]}." if kept else None

    def _by_full_name(self, quote: str) -> str:
        """Replace aliases by the entry's name, since the entailment model does not know that Voss is Mara."""
        for mention in reversed(NameFinder.of([self.entry]).find(quote)):
            quote = quote[: mention.start] + self.entry.entity_name + quote[mention.end :]
        return quote

    @staticmethod
    def _is_worded(clause: str, premise: str) -> bool:
        """Return whether the quotes have all of a clause's names and numbers, and enough of its other words."""
        names = set(prose.content_words(" ".join(re.findall(r"(?<=\s)[A-Z]\w+|\d+", clause))))
        claims = set(prose.content_stems(clause)) - _EMPTY
        supported = claims.intersection(prose.content_stems(premise))
        return names <= set(prose.content_words(premise)) and len(supported) >= LEAST_SUPPORT * len(claims)
