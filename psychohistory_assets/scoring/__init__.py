"""Score forecasts against what happened, in ways that only a better forecast can improve."""
