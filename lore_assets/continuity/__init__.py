"""Find where a line or a suggestion contradicts the rest of its story.

Search finds the passages that are about the same thing as each sentence (`candidates`), and the judge says whether
they conflict (`questions`).
"""

from lore_assets.continuity.run import Checker

__all__ = ["Checker"]
