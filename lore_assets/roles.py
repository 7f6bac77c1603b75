"""The three roles that the language model plays, and how each samples."""

import re
from dataclasses import dataclass

from branchwork_resources.digest import derive_seed
from branchwork_resources.models.language import Form, Message, Request, Sampling

SUGGESTER = Sampling(temperature=0.7, max_tokens=200, copy_penalty=1)
CANONICALIZER = Sampling(temperature=0.5, max_tokens=2000)
EXTRACTOR = Sampling(temperature=0.3, max_tokens=300)

_PREAMBLE = re.compile(
    r"""\A\s* (?:(?:sure|certainly|of\ course|okay|absolutely)[!,.]\s* (?=here\b|i\b))? [#*_\ ]*
    (?:
        (?: (?:here(?:['’]s|\ is|\ are)|below\ is|i(?:['’]ll|\ will|\ can)) [^\n:.“"]{0,60}?
          | (?:(?:the|this|a|next|new|possible|finished|polished|one|two|three)\ ){0,4} )
        \b(?:story|continu\w+|sentences?|passage|paragraph|prose|summary|draft|suggestion|narrative|version)\b
        (?: (?:\ (?:now|so\ far|continue[sd]?|goes\ on|resumes|begins|as\ follows|next))+
          | \ (?:of|for|in|from)\ (?:the|your)\ (?:story|passage) [^\n:.]{0,40} )?
      | what\ happens\ (?:now|next)
    ) [*_]*:[*_]*\s*""",
    re.IGNORECASE | re.VERBOSE,
)


def without_preamble(reply: str) -> str:
    """Remove an opening such as `The story now continues:`, which is the model speaking and not the story."""
    while (shorter := _PREAMBLE.sub("", reply)) != reply:
        reply = shorter
    return reply.strip()


@dataclass(frozen=True)
class Task:
    """Instructions with worked examples. They open every request alike, so a prefix cache reads them once."""

    sampling: Sampling
    instructions: str
    examples: tuple[tuple[str, str], ...] = ()

    def request(self, text: str, *, form: Form | None = None, seed: int | None = None) -> Request:
        """Return the request for this task on a text. Without a `seed`, the same text always gets the same one."""
        messages = [Message(role="system", content=self.instructions)]
        for asked, answered in self.examples:
            messages += [Message(role="user", content=asked), Message(role="assistant", content=answered)]
        messages.append(Message(role="user", content=text))
        return Request(messages, self.sampling, form, seed=derive_seed(text) if seed is None else seed)
