"""Arguments: the server's address, a JSONL file of prompts, the number of slots. Prints how many rows it wrote."""

import json
import sys
from pathlib import Path

from bespokelabs import curator

url, prompts, slots = sys.argv[1:]


class Writer(curator.LLM):
    def prompt(self, row: dict) -> list[dict]:
        return [{"role": "system", "content": row["system"]}, {"role": "user", "content": row["instruction"]}]


limits = {"max_concurrent_requests": int(slots), "max_requests_per_minute": 10**7, "max_tokens_per_minute": 10**11}
writer = Writer(model_name="mock", backend="openai", backend_params={"base_url": url, "api_key": "none", **limits})
print(len(writer([json.loads(line) for line in Path(prompts).read_text().splitlines()], working_dir="work").dataset))
