"""A draft's turns with the words that were changed in review. One passage may have been written as several lines."""

from collections.abc import Sequence

from branchwork_resources import text
from branchwork_resources.storage.tables import Row
from sweepweave_assets.generation.drafting.planning import OUTLINE
from sweepweave_assets.generation.drafting.prose import opens_with_speech, untagged
from sweepweave_assets.training.lines import lines_of, makes_up, words


def with_edits(turns: dict[str, Row], changes: Sequence[Row]) -> dict[str, Row]:
    """Prompts keep the old words, which their replies answered. A turn that an edit cannot be put into is left out."""
    turns = dict(turns)
    for change in changes:
        kind, _, step_id = change["passage"].partition(":")
        if kind == "option":
            scene = step_id.rpartition("_")[0]
            step_id = next((where for where in (scene, OUTLINE) if _has(turns.get(where), change["before"])), scene)
        if step_id in turns:
            values = lines_of(turns[step_id]["completion"])
            if new := (_option if kind == "option" else _prose)(values, change["before"], change["after"]):
                reply = "".join(f"{label}: {value}\n" for label, value in (values | new).items() if value)
                turns[step_id] = turns[step_id] | {"completion": reply, "mark": None, "flaws": None}
            else:
                del turns[step_id]
    return turns


def _has(turn: Row | None, option: str) -> bool:
    return turn is not None and words(option) in map(words, lines_of(turn["completion"]).values())


def _option(values: dict[str, str], before: str, after: str) -> dict[str, str]:
    found = ((label, value) for label, value in values.items() if words(value) == words(before))
    return {
        label: (after if value[0].isupper() else after[:1].lower() + after[1:]).replace("\n", " ")
        for label, value in found
    }


def _prose(values: dict[str, str], before: str, after: str) -> dict[str, str]:
    """Each line gets as many sentences as it had, and the last the rest. The compiler's own paragraphs stay out."""
    told = [label for label, value in values.items() if makes_up(value, before)]
    added = [part for part in before.split("\n\n") if not any(makes_up(values[label], part) for label in told)]
    rest = [sentence for part in after.split("\n\n") if part not in added for sentence in text.sentences(part)]
    new = {}
    for label in told:
        count = len(rest) if label == told[-1] else len(text.sentences(values[label]))
        new[label], rest = " ".join(rest[:count]), rest[count:]
        if opens_with_speech(values[label]):
            new[label] = untagged(new[label])
    return new
