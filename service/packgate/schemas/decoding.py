"""How a pack generates. It is part of the pack, and of its digest."""

from typing import Annotated

from pydantic import Field, StrictBool, StrictFloat, StrictInt, field_validator

from packgate.core.spec import Spec

# The arguments of transformers' `apply_chat_template`, and what it gives to every template.
_TAKEN = {
    *("conversation", "conversations", "messages", "tools", "documents", "chat_template"),
    *("add_generation_prompt", "continue_final_message", "sanitize_control_tokens"),
    *("tokenize", "tokenizer_kwargs", "padding", "truncation", "max_length"),
    *("return_tensors", "return_dict", "return_assistant_tokens_mask"),
    *("raise_exception", "strftime_now", "namespace", "dict", "range", "self", "loop"),
    *("true", "false", "none"),
}

OptionName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=64)]
OptionValue = StrictBool | StrictInt | StrictFloat | Annotated[str, Field(max_length=1000)]


class Decoding(Spec):
    max_new_tokens: int = Field(512, ge=1, le=32768)
    stop: list[Annotated[str, Field(min_length=1, max_length=100)]] = Field([], max_length=16)
    repetition_penalty: float = Field(1.0, ge=0.5, le=2)
    template: dict[OptionName, OptionValue] = Field({}, max_length=16, exclude_if=lambda options: not options)
    """Options of the chat template, such as `enable_thinking`."""

    @field_validator("template")
    @classmethod
    def _are_the_templates_own(cls, options: dict[str, OptionValue]) -> dict[str, OptionValue]:
        for name, value in options.items():
            if name in _TAKEN or name.endswith("_token"):
                raise ValueError(f"{name} is set by transformers, and is not an option of a chat template")
            if isinstance(value, str) and value.lower() in ("true", "false"):
                raise ValueError(f"{name} is the text {value!r}: write {value.lower()} without quotes")
        return options
