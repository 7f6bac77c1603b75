"""Arguments: the server's address, a JSONL file of prompts, the number of slots. Prints how many rows it wrote."""

import json
import os
import sys
from pathlib import Path

from distilabel.models import OpenAILLM
from distilabel.pipeline import Pipeline
from distilabel.steps import LoadDataFromDicts, StepResources
from distilabel.steps.tasks import TextGeneration

if __name__ == "__main__":
    url, prompts, slots = sys.argv[1:]
    rows = [json.loads(line) for line in Path(prompts).read_text().splitlines()]
    # It sends a batch at once and waits for all of it, so a batch of twice the slots keeps them busier.
    batch = 2 * int(slots)
    with Pipeline("benchmark", cache_dir="work") as pipeline:
        load = LoadDataFromDicts(data=[{"instruction": row["instruction"]} for row in rows], batch_size=batch)
        model = OpenAILLM(model="mock", base_url=url, api_key="none")
        cores = StepResources(replicas=os.cpu_count())
        load >> TextGeneration(llm=model, system_prompt=rows[0]["system"], input_batch_size=batch, resources=cores)
    written = pipeline.run(use_cache=False)["default"]["train"]["generation"]
    print(sum(text is not None for text in written))
