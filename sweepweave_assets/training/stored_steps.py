"""Steps that today's prompts would not ask, made again from their stored turns and the file that those became."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from branchwork_resources import text
from branchwork_resources.models.language import Field, Form
from branchwork_resources.models.language.pattern import Pattern, chars, literal, repeat, sequence
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.drafting import Step, prose
from sweepweave_assets.scoring.quality import to_read
from sweepweave_assets.scoring.reader import Excerpt
from sweepweave_assets.storyworld import parse_world, rehearse
from sweepweave_assets.storyworld.passages import Passage
from sweepweave_assets.training.lines import lines_of, makes_up, words
from sweepweave_assets.training.worlds import Written

SPARE_TOKENS = 200
_LINE = repeat(chars("^\\n"), 1)


@dataclass(frozen=True)
class StoredStep(Step):
    """`prose` has the labels of the lines that make its passage, and is empty for a plan.

    `options` has, by label, an option's ID and the words before it that the file leaves out.
    """

    world: Written
    prose: tuple[str, ...]
    options: Mapping[str, tuple[str, str]]

    def excerpts(self, reply: str) -> list[Excerpt]:
        values, known = self.values(reply), _contexts(self.world.text, self.world.config)
        told = " ".join(values[label] for label in self.prose)
        passage = replace(known.get(self.id, Excerpt(self.id, "scene", "")), text=told)
        offered = replace(passage, kind="option", before=(*passage.before, told), choice="")
        actions = {id_: values[label].removeprefix(lead) for label, (id_, lead) in self.options.items()}
        return [passage, *(replace(offered, id=id_, text=prose.as_sentence(t)) for id_, t in actions.items())]


@lru_cache(maxsize=64)
def _contexts(world: str, config: Config) -> dict[str, Excerpt]:
    return {excerpt.id: excerpt for excerpt in to_read(rehearse(parse_world(world)), config)}


def stored_step(world: Written, step_id: str, passage: Passage | None) -> StoredStep:
    """The form has the reply's own labels. In a passage, lines that are no prose or option stay as they were.

    So the effects in the file still hold for a new reply, and no loss is spent on menus that are no longer offered.
    """
    assert world.turns
    reply = world.turns[step_id]["completion"]
    values = lines_of(reply)
    told = tuple(label for label, value in values.items() if passage and makes_up(value, passage.part.text))
    offered = list(passage.encounter.options) if passage and not passage.reaction else []
    options: dict[str, tuple[str, str]] = {}
    fields = []
    for label, value in values.items():
        pattern: Pattern = literal(value) if told else _LINE
        if label in told:
            pattern = prose.sentences(1, len(text.sentences(value)) + 1)
        elif option := next((o for o in offered if o.text and words(value).endswith(words(o.text))), None):
            offered.remove(option)
            options[label] = option.id, value[: max(0, value.lower().find(option.text.lower().rstrip(".")))]
            pattern = sequence(options[label][1], prose.action())
        fields.append(Field(label, pattern if pattern.matches(value) else _LINE))
    messages = world.turns[step_id]["messages"]
    return StoredStep(
        step_id, messages, Form(tuple(fields), loose=True), SPARE_TOKENS + len(reply), world, told, options
    )
