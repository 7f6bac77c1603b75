"""Find where a line or a suggestion contradicts the rest of its story.

Small models pick out the pairs of sentences that might conflict (`candidates`), and the judge decides (`questions`).
"""

from lore_assets.continuity.run import Checker

__all__ = ["Checker"]
