"""Draw lore from a story. The name model lists entries, the writer describes them, and the judge settles doubts."""

from lore_assets.extraction.run import Extraction, enrich, extract, is_due, list_names, settle_doubts

__all__ = ["Extraction", "enrich", "extract", "is_due", "list_names", "settle_doubts"]
