"""Read tool calls in the forms that model families write."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from packgate.data.tasks import FENCE, ToolCall

Tools = Sequence[dict[str, Any]]

# What opens a family's calls, and what closes them. Without a closer, they last until the next opener.
_TAGS = {
    "<tool_call>": "</tool_call>",  # Qwen, GLM
    "<|tool_call>": "<tool_call|>",  # Gemma 4
    "<start_function_call>": "<end_function_call>",  # FunctionGemma
    "```tool_code": FENCE,  # Gemma 3
    "<|tool_call_start|>": "<|tool_call_end|>",  # LFM2
    "<|tool_call|>": "<|/tool_call|>",  # Phi-4, Granite
    "<function_calls>": "</function_calls>",  # OLMo 3
    "<function=": "</function>",  # Llama 3.1
    "<|python_tag|>": None,  # Llama
    "[TOOL_CALLS]": None,  # Mistral
}
# After a quote, a tag is only mentioned.
OPENER = re.compile(rf"(?<![\"'`])(?:{'|'.join(map(re.escape, _TAGS))})")
_NAME = r"[A-Za-z_][\w.-]*"
_GEMMA_TOKEN = re.compile(r'(<\|"\|>|<escape>)(.*?)\1|(?<=[{,])\s*([^\s{}\[\],:<"][^{}\[\],:<"]*):', re.S)
_CONSTANTS = {"true": True, "false": False, "null": None}
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def extract(text: str, tools: Tools = ()) -> tuple[str, list[ToolCall]]:
    """The text without its calls, and the calls. One that cannot be read stays in the text."""
    content, calls, position = "", [], 0
    while opener := OPENER.search(text, position):
        body, end = _body(text, opener)
        found = _read(body, tools)
        content += text[position : opener.start() if found else end]
        calls += found
        position = end
    if calls:
        return (content + text[position:]).strip(), calls
    # Llama's calls have no tag, so only the name of a tool tells them from an answer in JSON.
    untagged = read_untagged(text, tools) if tools else []
    if any(_parameters(call.name, tools) is not None for call in untagged):
        return "", untagged
    return text, []


def read_untagged(text: str, tools: Tools = ()) -> list[ToolCall]:
    """The calls of a text that is nothing but calls. A name alone, which GLM may tag, is only a word here."""
    return _read(text, tools) if re.search(r"[{(<]", text) else []


def _read(text: str, tools: Tools) -> list[ToolCall]:
    for form in (_json_calls, _named_json, _qwen_xml, _glm_xml, _gemma, _python_calls):
        with suppress(*_UNREADABLE):
            return form(text.strip(), tools)
    return []


def from_json(value: Any) -> list[ToolCall]:
    """One call, a list of calls, or OpenAI's message. Raises ValueError for any other value."""
    if isinstance(value, list):
        return [call for item in value for call in from_json(item)]
    if not isinstance(value, dict):
        raise ValueError("not a call")
    for wrapper in ("tool_calls", "function", "function_call"):
        if isinstance(value.get(wrapper), dict | list):
            return from_json(value[wrapper])
    for key in ("arguments", "parameters", "args"):
        if key in value:
            return [ToolCall(name=value.get("name"), arguments=value[key] or {})]
    if value.keys() - {"name", "id", "type"}:
        raise ValueError("not a call")
    return [ToolCall(name=value.get("name"))]


def _body(text: str, opener: re.Match[str]) -> tuple[str, int]:
    """What the tags hold, and where they end."""
    closer = _TAGS[opener[0]]
    start = opener.start() if opener[0] == "<function=" else opener.end()
    end = text.find(closer, opener.end()) if closer else -1
    if closer and end >= 0:
        return text[start:end], end + len(closer)
    following = text.find(opener[0], opener.end())
    end = following if following >= 0 else len(text)
    return text[start:end], end


def _json_values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(strict=False)
    while text:
        value, end = decoder.raw_decode(text)
        yield value
        text = text[end:].lstrip(" \t\r\n;,")


def _json_calls(text: str, tools: Tools) -> list[ToolCall]:
    return from_json(list(_json_values(text)))


def _named_json(text: str, tools: Tools) -> list[ToolCall]:
    """Mistral's `f[ARGS]{...}`, which is `f{...}` without special tokens, and Llama's `<function=f>{...}`."""
    calls = []
    while text:
        head = _matched(rf"(?:<function=)?({_NAME})>?(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?\s*(?=\{{)", text)
        arguments, end = json.JSONDecoder(strict=False).raw_decode(text, head.end())
        calls.append(ToolCall(name=head[1], arguments=arguments))
        text = text[end:].lstrip()
    return calls


def _qwen_xml(text: str, tools: Tools) -> list[ToolCall]:
    calls = []
    for function in filter(str.strip, text.split("</function>")):
        head = _matched(rf"\s*<function=({_NAME})>", function)
        pair = r"<parameter=([^>]+)>\n?(.*?)\n?</parameter>"
        calls.append(_from_pairs(head[1], pair, function[head.end() :], tools))
    return calls


def _glm_xml(text: str, tools: Tools) -> list[ToolCall]:
    head = _matched(rf"{_NAME}(?=\s*(?:<arg_key>|\Z))", text)
    pair = r"<arg_key>(.*?)</arg_key>\s*<arg_value>(.*?)</arg_value>"
    return [_from_pairs(head[0], pair, text[head.end() :], tools)]


def _from_pairs(name: str, pair: str, text: str, tools: Tools) -> ToolCall:
    arguments, position = {}, 0
    parameters = _parameters(name, tools) or {}
    pattern = re.compile(rf"\s*{pair}", re.S)
    while found := pattern.match(text, position):
        key = found[1].strip()
        arguments[key] = _typed(found[2], parameters.get(key))
        position = found.end()
    if text[position:].strip():
        raise ValueError("more than arguments")
    return ToolCall(name=name, arguments=arguments)


def _parameters(name: str, tools: Tools) -> dict[str, Any] | None:
    """The schema of each of a tool's parameters. None if there is no such tool."""
    for tool in tools:
        function = tool.get("function", tool)
        if isinstance(function, dict) and function.get("name") == name:
            schema = function.get("parameters")
            properties = schema.get("properties", schema) if isinstance(schema, dict) else None
            return properties if isinstance(properties, dict) else {}
    return None


def _typed(text: str, schema: Any) -> Any:
    """XML writes the string "5" as it writes the number 5. The tool's schema says which is meant."""
    options = [schema, *schema.get("anyOf", [])] if isinstance(schema, dict) else []
    types = json.dumps([option.get("type") for option in options if isinstance(option, dict)])
    may_be_null = '"null"' in types and text.strip() in ("null", "None")
    if '"str' in types and not may_be_null:
        return text
    with suppress(*_UNREADABLE):
        return json.loads(text)
    with suppress(*_UNREADABLE):
        return _literal(_python(text.strip(), "eval").body)
    return text


def _gemma(text: str, tools: Tools) -> list[ToolCall]:
    """`call:f{key:<|"|>text<|"|>,n:5}`"""

    def quoted(token: re.Match[str]) -> str:
        if token[1]:
            return json.dumps(token[2], ensure_ascii=False)
        return json.dumps(token[3].strip(), ensure_ascii=False) + ":"

    head = _matched(rf"call:({_NAME})(?=\{{)", text)
    arguments = _GEMMA_TOKEN.sub(quoted, text[head.end() :])
    return [ToolCall(name=head[1], arguments=_literal(_python(arguments, "eval").body))]


def _python_calls(text: str, tools: Tools) -> list[ToolCall]:
    """`[f(n=5), g()]`, or a call to a line. Nothing is run."""
    calls = []
    for statement in _python(text, "exec").body:
        if not isinstance(statement, ast.Expr):
            raise ValueError("not a call")
        for node in statement.value.elts if isinstance(statement.value, ast.List) else [statement.value]:
            calls += _python_call(node)
    return calls


def _python_call(node: ast.expr) -> list[ToolCall]:
    if isinstance(node, ast.Dict):  # JSON, in Python's quotes
        return from_json(_literal(node))
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "print" and len(node.args) == 1:
        return _python_call(node.args[0])  # as Gemma 3 wraps it
    if not isinstance(node, ast.Call) or node.args:
        raise ValueError("not a call by keywords")
    arguments = {keyword.arg: _literal(keyword.value) for keyword in node.keywords}
    return [ToolCall(name=ast.unparse(node.func).removesuffix(".call"), arguments=arguments)]


class _JsonConstants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_CONSTANTS[node.id]) if node.id in _CONSTANTS else node


def _literal(node: ast.expr) -> Any:
    """A value of JSON, in JSON's spelling or Python's."""
    return json.loads(json.dumps(ast.literal_eval(_JsonConstants().visit(node))))


def _python(text: str, mode: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text, mode=mode)


def _matched(pattern: str, text: str) -> re.Match[str]:
    if found := re.match(pattern, text):
        return found
    raise ValueError("another form")
