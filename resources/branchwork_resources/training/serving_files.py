"""The files that say how to serve a merged model: Ollama's Modelfile, and the model card's section on use."""

import json
import shlex
from pathlib import Path

import yaml

from branchwork_resources.models.defaults import licence_of
from branchwork_resources.models.language import Message, families
from branchwork_resources.models.language.vocabulary import Vocabulary

_MARK = "\u2063"
"""An invisible character that stands for a message's text while the chat template is taken apart."""
_USE = """
## Use

This folder holds whole weights, merged from a checkpoint of `{base}`. {terms}
In the folder above this one, serve it with vLLM:

```sh
vllm serve {folder} --served-model-name {name} --host 127.0.0.1 --structured-outputs-config '{{"backend": "guidance"}}'
export BRANCHWORK_MODEL_URL=http://127.0.0.1:8000/v1 BRANCHWORK_MODEL={name}
```

Or import it into Ollama:

```sh
ollama create {name} -f {modelfile}
export BRANCHWORK_MODEL_URL=http://127.0.0.1:11434/v1 BRANCHWORK_MODEL={name}
```

If Ollama does not know the architecture, convert the folder with llama.cpp's `convert_hf_to_gguf.py`, and name the
result after `FROM` in the Modelfile.

Then ask it for a story, and play that:

```sh
branchwork write "A lighthouse keeper hides a stowaway" -o keeper.json
branchwork play keeper.json
```

It writes a story in steps, with one request for each. To send those from your own tools, see the prompts and replies
that `branchwork export BATCH --to chats --format sft --only step` writes.

A trained model should not judge its own work, so to run a batch with either server, also set `BRANCHWORK_JUDGE_URL` to
another model's. With no server, add `--checkpoint {folder}` to `branchwork write`, or put `checkpoint: PATH` in a
batch file.
"""


def write(folder: Path, vocabulary: Vocabulary, base: str, folder_name: str, name: str) -> None:
    """Write a merged model's Ollama Modelfile, and add instructions for serving it to its model card.

    `folder_name` is what the folder will be called, and `name` is the name to serve the model under.
    """
    stop = json.dumps(vocabulary.tokenizer.decode([vocabulary.end]), ensure_ascii=False)
    modelfile = f'FROM .\nTEMPLATE """{ollama_template(vocabulary)}"""\nPARAMETER stop {stop}\n'
    (folder / "Modelfile").write_text(modelfile, encoding="utf-8")
    card, licence = folder / "README.md", licence_of(base)
    front = yaml.safe_dump({"base_model": base, "library_name": "transformers", "pipeline_tag": "text-generation"})
    start = card.read_text(encoding="utf-8") if card.exists() else f"---\n{front}---\n\n# {folder_name}\n"
    use = _USE.format(
        base=base,
        terms=f"That model's licence is {licence}." if licence else "That model's licence applies to them.",
        folder=shlex.quote(f"./{folder_name}"),
        modelfile=shlex.quote(f"./{folder_name}/Modelfile"),
        name=name,
    )
    card.write_text(start + use, encoding="utf-8")


def ollama_template(vocabulary: Vocabulary) -> str:
    """Return the chat template in Go's syntax. Ollama cannot read Jinja, and otherwise guesses at a template."""
    tokenizer = vocabulary.tokenizer
    added = tokenizer.decode(tokenizer.encode("")).strip()

    def around(*roles: str) -> list[str]:
        """Return the text that the chat template puts around messages with these roles, as Go template strings."""
        chat = families.render(tokenizer, [Message(role=role, content=_MARK) for role in roles]).removeprefix(added)
        return [f"{{{{ {json.dumps(part, ensure_ascii=False)} }}}}" if part else "" for part in chat.split(_MARK)]

    system, first, to_model, to_user, last = around("system", "user", "assistant", "user")
    return (
        f"{{{{ if .System }}}}{system}{{{{ .System }}}}{first}{{{{ else }}}}{around('user')[0]}{{{{ end }}}}"
        '{{ range $i, $_ := .Messages }}{{ if eq .Role "user" }}{{ .Content }}'
        f"{{{{ if eq (len (slice $.Messages $i)) 1 }}}}{last}{{{{ else }}}}{to_model}{{{{ end }}}}"
        f'{{{{ else if eq .Role "assistant" }}}}{{{{ .Content }}}}{to_user}{{{{ end }}}}{{{{ end }}}}'
    )
