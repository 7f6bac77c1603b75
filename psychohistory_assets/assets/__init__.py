"""The forecasting assets: cases > splits > sft > grpo > forecasts > evaluation."""
