"""The labelled worlds that the scorer is calibrated and measured on, and the tools that label more."""
