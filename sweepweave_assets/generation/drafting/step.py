"""One request to the model in the writing of a draft."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from branchwork_resources.models.language import Form, Message
from sweepweave_assets.configs import Config
from sweepweave_assets.configs.brief import PLACEHOLDER
from sweepweave_assets.generation.drafting import example, prose
from sweepweave_assets.generation.drafting.voice import Voice
from sweepweave_assets.scoring.reader import Excerpt


@dataclass(frozen=True)
class Step:
    """No reply needs more than `tokens`, so one that runs on is stopped there."""

    id: str
    messages: Sequence[Message]
    form: Form
    tokens: int

    def values(self, reply: str) -> dict[str, str]:
        """By label. Whatever the reply lacks is empty."""
        found = self.form.read(reply)
        return {field.label: prose.plain(found.get(field.label, "")) for field in self.form.fields}

    def excerpts(self, reply: str) -> list[Excerpt]:
        """The passages of a reply, for the reader."""
        return []

    def slips(self, reply: str) -> list[str]:
        """How a reply disobeys its instruction, as far as that can be seen without reading it."""
        shown = len(self.messages) > 2
        borrowed = example.borrowed(reply, self.messages[-1]["content"]) if shown else []
        borrowing = {f"It borrows from the example: {', '.join(borrowed)}.": bool(borrowed)}
        return [slip for slip, made in (borrowing | self.rules_broken(reply)).items() if made]

    def rules_broken(self, reply: str) -> dict[str, bool]:
        """For each slip that this kind of step can make, whether the reply makes it."""
        return {}


def instruction(config: Config, kind: str, default: str, **values: str) -> str:
    """The batch's own template for this kind of step, if it has one."""
    template = dict(config.prompts).get(kind)
    known = values | {"default": default}
    return PLACEHOLDER.sub(lambda found: known[found[1]], template) if template else default


def chat(config: Config, voice: Voice, part: example.Part, paragraphs: Iterable[str | None]) -> list[Message]:
    return [
        {"role": "system", "content": instruction(config, "system", voice.system)},
        *(example.turns(part, voice.person, voice.tense) if voice.by_example else ()),
        {"role": "user", "content": "\n\n".join(filter(None, paragraphs))},
    ]
