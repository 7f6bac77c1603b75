"""What a server's tokens cost, and the most that may be spent on them."""

from dataclasses import dataclass

from pydantic import Field

from branchwork_resources.errors import BranchworkError
from branchwork_resources.settings import EnvironmentSettings


@dataclass
class Usage:
    prompt_tokens: int = 0
    decoded_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.prompt_tokens + other.prompt_tokens, self.decoded_tokens + other.decoded_tokens)

    @property
    def tokens(self) -> int:
        """The total of prompt and decoded tokens."""
        return self.prompt_tokens + self.decoded_tokens


class Prices(EnvironmentSettings):
    """Prices in any one currency. A token price is for a million tokens."""

    price_gpu_hour: float | None = Field(default=None, ge=0)
    price_prompt_tokens: float | None = Field(default=None, ge=0)
    price_decoded_tokens: float | None = Field(default=None, ge=0)

    def cost(self, usage: Usage) -> float | None:
        """Return the price of these tokens, or None if either token price is not set."""
        if self.price_prompt_tokens is None or self.price_decoded_tokens is None:
            return None
        return (usage.prompt_tokens * self.price_prompt_tokens + usage.decoded_tokens * self.price_decoded_tokens) / 1e6


class Caps(EnvironmentSettings):
    """The most that one run, or one command or web app outside a run, may ask of its model servers."""

    cap_tokens: int | None = Field(default=None, gt=0)
    cap_cost: float | None = Field(default=None, gt=0)

    def passed_by(self, usage: Usage, prices: Prices) -> str | None:
        """Return the name and value of the cap that this usage would exceed, or None if it is within both."""
        cost = prices.cost(usage)
        if self.cap_cost and cost is None:
            raise BranchworkError(
                "BRANCHWORK_CAP_COST needs prices; set BRANCHWORK_PRICE_PROMPT_TOKENS and "
                "BRANCHWORK_PRICE_DECODED_TOKENS to those of a million tokens."
            )
        if self.cap_cost and cost and cost > self.cap_cost:
            return f"BRANCHWORK_CAP_COST of {self.cap_cost:g}"
        if self.cap_tokens and usage.tokens > self.cap_tokens:
            return f"BRANCHWORK_CAP_TOKENS of {self.cap_tokens:,}"
        return None
