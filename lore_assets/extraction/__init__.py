"""Drawing lore from a story: the text yields names and their evidence, and the model says what each one is."""

from lore_assets.extraction.run import Extraction, extract, is_due

__all__ = ["Extraction", "extract", "is_due"]
