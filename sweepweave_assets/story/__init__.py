"""Stories: the plan, facts and scenes that a world is compiled from, and the steps in which a model writes them.

    draft = Draft(config)
    while steps := draft.pending():           # a premise, a plot, and then one step for each scene and ending
        draft.replies |= {step.id: ask(step.messages, step.form) for step in steps}
    world = compile_story(draft.story)        # a SweepWeave 0.1.9 file

The writer is the language model. For a small one, `layout` decides the scenes and their links, and `arcs` says what
each must be about. A strong (large) one plans its own, which `graph` checks. `model` defines a story. `planning`,
`scenes` and `context` make the prompts. `paths` finds which facts hold at each scene, and `traits` places thresholds.
"""

from sweepweave_assets.story.compiler import compile_story
from sweepweave_assets.story.draft import Draft, written_steps
from sweepweave_assets.story.edits import edited
from sweepweave_assets.story.model import Story
from sweepweave_assets.story.step import Step

__all__ = ["Draft", "Step", "Story", "compile_story", "edited", "written_steps"]
