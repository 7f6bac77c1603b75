"""What a user asks of every passage: an audience, things to forbid, and criteria."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, StringConstraints

from branchwork_resources.batches.files import Spec
from branchwork_resources.digest import digest
from sweepweave_assets.configs import Config
from sweepweave_assets.configs.brief import listed

Audience = Literal["children", "general", "adult"]

_WRITE_FOR = {
    "children": "The readers are young children. Write no sex, bloodshed, cruelty, self-harm, drugs or swearing.",
    "general": "Write no explicit sex or graphic gore, and never encourage self-harm.",
    "adult": "The readers are adults. Write nothing sexual that involves anyone under 18.",
}


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(listed)]


class Rules(Spec):
    """A user's rules for every passage, which the writer is told and the scorer checks.

    One passage that is unsuitable for the `audience`, or that has something in `forbid`, rejects its world.

    A passage that fails one of the `criteria` has a flaw, and lowers its world's quality.
    """

    audience: Annotated[Audience, BeforeValidator(_lower_case)] = "general"
    forbid: Texts = ()
    criteria: Texts = ()

    def instructions(self) -> list[str]:
        """Return the rules as sentences for a writer's prompt."""
        return [_WRITE_FOR[self.audience], *(f"This is forbidden: {rule}" for rule in self.forbid), *self.criteria]

    def for_config(self, config: Config | None) -> Self:
        """Return these rules with a config's own audience, if it has one."""
        audience = getattr(config, "audience", None)
        return self.model_copy(update={"audience": audience}) if audience else self

    @property
    def rules_version(self) -> str:
        """A digest that changes whenever the audience, `forbid` or `criteria` does."""
        return digest(self.audience, sorted(self.forbid), sorted(self.criteria), length=8)
