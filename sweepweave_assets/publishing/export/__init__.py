"""Exports the corpus as files of worlds or stories, as tables, or as training data."""

from sweepweave_assets.publishing.export.exporting import Export, export

__all__ = ["Export", "export"]
