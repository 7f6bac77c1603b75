"""Versions of the prompts and of the compiler, which change when their output does and not when their code does."""

from dataclasses import replace
from functools import cache

from branchwork_resources.digest import digest
from sweepweave_assets.configs import Config, Member
from sweepweave_assets.story.compiler import compile_story
from sweepweave_assets.story.draft import Draft

STEPS_FORMAT = 2
"""Raised when the steps change so much that a checkpoint trained on the earlier ones must be trained again."""

SPECIMEN = Config(3, 12, 3, ("Brave_Timid", "Kind_Cruel"), ("debt",), "a mill", shape="braid")
_CONFIGS = (
    SPECIMEN,
    replace(SPECIMEN, encounters=9, shape="strands", person="third", tense="past", notes="No adverbs.", reading_age=9),
    replace(SPECIMEN, encounters=8, shape="pools", density="full", language="fr", outline=("Rain.",)),
    replace(SPECIMEN, encounters=5, shape=None, planner="writer", cast=(Member("A", "old"), *[Member("", "")] * 2)),
)


@cache
def _specimens() -> list[Draft]:
    """Return finished drafts of a few fixed configs, with placeholder words for replies."""
    drafts = [Draft(config, "Tides.", strong=bool(config.planner)) for config in _CONFIGS]
    for draft in drafts:
        while steps := draft.pending():
            for step in steps:
                values = {
                    field.label: menu[place % len(menu)] if (menu := field.pattern.choices) else f"Line{place}."
                    for place, field in enumerate(step.form.fields)
                }
                draft.replies[step.id] = step.form.write(values)
        draft.story.written_at = 0
    return drafts


def prompt_version() -> str:
    """Return a digest of what the writer is asked for the specimen stories."""
    steps = (step for draft in _specimens() for step in draft.steps())
    return digest([(step.messages, step.schema or step.form.pattern.regex, step.tokens) for step in steps], length=8)


def compiler_version() -> str:
    """Return a digest of the files that the specimen stories compile to."""
    return digest([compile_story(draft.story) for draft in _specimens()], length=8)
