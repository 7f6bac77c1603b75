"""What can be wrong with a record of a user's file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """Something wrong with a record. `usable` says whether the record was kept all the same."""

    line: int
    case_id: str
    reason: str
    usable: bool = False

    def __str__(self) -> str:
        name = f" ({self.case_id})" if self.case_id else ""
        where = f"line {self.line}{name}" if self.line else self.case_id
        return f"{where}: {'' if self.usable else 'set aside: '}{self.reason}"
