"""Handles what differs between families of transformers models: their chat templates, sizes and loading."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language.interface import Message
from branchwork_resources.models.pretrained import Pretrained, loading

_DAY = date(2025, 7, 1)
TEMPLATE_OPTIONS = {"enable_thinking": False, "date_string": _DAY.strftime("%d %b %Y")}
"""Some templates tell the model the date, which would give the same prompt another reply each day."""
OVERRIDE = "/system_override"


def render(tokenizer: Any, messages: Sequence[Message], *, invite: bool = True) -> str:
    """Return a chat as the text that the model reads. With `invite`, that ends by opening the model's turn.

    A template that has no system turn gets the system message in the first turn.
    """
    from jinja2 import TemplateError

    options = TEMPLATE_OPTIONS | {"strftime_now": _DAY.strftime, "add_generation_prompt": invite, "tokenize": False}
    if OVERRIDE in tokenizer.get_chat_template():
        messages = without_preamble(messages)
    try:
        text = tokenizer.apply_chat_template(list(messages), **options)
    except TemplateError as error:
        if messages[0]["role"] != "system" or len(messages) == 1:
            raise BranchworkError(f"The model's chat template fails ({error}); choose another model.") from None
        return render(tokenizer, without_system_turn(messages), invite=invite)
    # A template with no switch for reasoning opens it for the model.
    return f"{text}\n</think>\n\n" if text.rstrip().endswith("<think>") else text


def without_preamble(messages: Sequence[Message]) -> list[Message]:
    """Return the messages with the switches that stop SmolLM3 adding the date and its own name to them."""
    given = messages[0]["role"] == "system"
    system = messages[0]["content"] if given else ""
    return [{"role": "system", "content": f"{system} /no_think {OVERRIDE}"}, *messages[given:]]


def without_system_turn(messages: Sequence[Message]) -> list[Message]:
    """Return the messages with the system message moved to the start of the first turn."""
    if len(messages) < 2 or messages[0]["role"] != "system":
        return list(messages)
    system, first, *rest = messages
    return [{"role": first["role"], "content": f"{system['content']}\n\n{first['content']}"}, *rest]


def text_config(model: Pretrained) -> Any:
    """Return the configuration of a language model, which is a nested one if the model also reads images."""
    from transformers import AutoConfig

    try:
        return AutoConfig.from_pretrained(model.folder).get_text_config()
    except (OSError, ValueError):
        raise not_a_language_model(model) from None


def context_length(model: Pretrained) -> int:
    if not (length := getattr(text_config(model), "max_position_embeddings", None)):
        raise not_a_language_model(model)
    return length


def require_attention(config: Any) -> None:
    """Raise an error if a model has layers other than attention, since the decoder keeps no recurrent state."""
    if set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}:
        raise BranchworkError("This model's layers cannot run in process; serve it and set BRANCHWORK_MODEL_URL.")


def load_weights(model: Pretrained, dtype: Any) -> Any:
    """Load a model onto the CPU. One that also reads images is loaded whole, so that its layers have vLLM's names."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

    # On an H100 torch prefers cuDNN's attention, which plans anew for each length, and our lengths are never padded.
    torch.backends.cuda.enable_cudnn_sdp(False)
    with loading():
        config = AutoConfig.from_pretrained(model.folder)
        kind = AutoModelForImageTextToText if hasattr(config, "vision_config") else AutoModelForCausalLM
        return kind.from_pretrained(model.folder, dtype=dtype)


def not_a_language_model(model: Pretrained) -> BranchworkError:
    """Return the error for a model that transformers cannot run as a language model."""
    return BranchworkError(f"{model.name} is not a transformers language model; give a model's name or folder.")
