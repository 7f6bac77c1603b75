"""Arguments: the server's address, a JSONL file of prompts, the number of slots. Prints how many rows it wrote."""

import sys

import data_designer.config as dd
import pandas as pd
from data_designer.interface import DataDesigner

url, prompts, slots = sys.argv[1:]
rows = pd.read_json(prompts, lines=True)
parameters = dd.ChatCompletionInferenceParams(max_parallel_requests=int(slots))
model = dd.ModelConfig(alias="m", model="mock", provider="p", inference_parameters=parameters, skip_health_check=True)
config = dd.DataDesignerConfigBuilder([model])
config.with_seed_dataset(dd.DataFrameSeedSource(df=rows))
config.add_column(
    dd.LLMTextColumnConfig(name="reply", model_alias="m", system_prompt="{{ system }}", prompt="{{ instruction }}")
)
designer = DataDesigner("work", model_providers=[dd.ModelProvider(name="p", endpoint=url, api_key="none")])
designer.set_run_config(dd.RunConfig(otel_metrics_port=None, jinja_rendering_engine="native"))
print(len(designer.create(config, num_records=len(rows)).load_dataset()))
