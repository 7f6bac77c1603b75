"""What leaves the pipeline: reports, exports and a world's lineage."""
