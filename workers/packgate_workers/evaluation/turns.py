"""An assistant's turn, both ways: generated ids read as an answer, and a reply written as ids to train on."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from packgate.data import answers
from packgate.data.answers import THOUGHTS, Answer
from packgate.data.tasks import Task, ToolCall
from packgate.gate.cache import Result
from packgate_workers.engine import EngineError
from packgate_workers.engine.templates import QUESTION, ChatTemplate, Message
from packgate_workers.engine.tokens import Prompt, Tokenizer


def prompt_for(tokenizer: Tokenizer, task: Task) -> Prompt:
    return tokenizer.prompt(task.chat, task.tools or None)


class Reading:
    """A task's prompt, and how the ids that follow it are read."""

    def __init__(self, tokenizer: Tokenizer, task: Task, stops: Sequence[str] = ()) -> None:
        self.tokenizer = tokenizer
        self.task = task
        self.stops = stops
        self.prompt = prompt_for(tokenizer, task)

    @property
    def may_think(self) -> bool:
        return _thinks(self.tokenizer, self.prompt)

    def answer(self, tokens: list[int]) -> Answer:
        return self._stopped(self._split(tokens))

    def served(self, message: dict[str, Any], *, cut_off: bool) -> tuple[Answer, bool]:
        """A runner's message, which it may have split or not. Also whether it is cut off before any stop."""
        # A server that splits gives an empty thought as none, so only a cut-off text can be an open thought.
        still_open = cut_off and not message["reasoning"] and _closer(self.prompt.text) is not None
        thinking = still_open or answers.opens_thought(self.task.start)
        answer = answers.split(message["content"], thinking=thinking, tools=self.task.tools)
        for call in message["tool_calls"]:
            answer = _with_call(answer, call)
        if message["reasoning"].strip():
            only_thought = not (answer.content or answer.tool_calls)
            reasoning = f"{message['reasoning'].strip()}\n\n{answer.reasoning}".strip()
            answer = replace(answer, reasoning=reasoning, unfinished=answer.unfinished or only_thought)
            # Some servers leave the blank lines that follow a thought.
            answer = replace(answer, content=answer.content.lstrip("\n"))
        stopped = self._stopped(answer)
        return stopped, cut_off and stopped == answer

    def _stopped(self, answer: Answer) -> Answer:
        cut = self._first_stop(answer.content)
        return answer if cut is None else replace(answer, content=answer.content[:cut], written=None)

    def has_stopped(self, tokens: list[int]) -> bool:
        """Only the content is searched for a stop string, so none ends a thought."""
        return self._first_stop(self._split(tokens).content) is not None

    def _split(self, tokens: list[int]) -> Answer:
        """By the tokenizer's own response parser, or else by the tags that the known families write."""
        tokenizer, task, prompt = self.tokenizer, self.task, self.prompt
        ended = tokens[-1] in tokenizer.ends
        text = tokenizer.text(prompt, tokens[:-1] if ended else tokens, special=True)
        if tokenizer.template and not prompt.started:
            text = _in_known_tags(tokenizer.template, text)
        thinking = answers.opens_thought(task.start) or _closer(prompt.text) is not None
        answer = answers.split(text, thinking=thinking, tools=task.tools)
        # A parser would trim the answer, and put its given start in front of it.
        message = None if prompt.started else tokenizer.parse(prompt, tokens, task.tools or None)
        if message is not None:
            answer = _parsed(message, answer)
        content = tokenizer.without_special(answer.content)
        return replace(answer, content=content, reasoning=tokenizer.without_special(answer.reasoning))

    def _first_stop(self, content: str) -> int | None:
        begins = 0
        if self.stops and self.may_think:
            # Blank lines may come before the thought.
            begins = len(content) - len(content.lstrip())
        cuts = [content.find(stop, begins) for stop in self.stops]
        return min((cut for cut in cuts if cut >= 0), default=None)


def _with_call(answer: Answer, call: Any) -> Answer:
    """A call that cannot be read stays in the content, where it fails a task that wants none."""
    try:
        calls = (*answer.tool_calls, ToolCall.model_validate(call))
    except ValidationError:
        return replace(
            answer, content=f"{answer.content}<tool_call>{json.dumps(call)}</tool_call>", written=None
        )
    return replace(answer, tool_calls=calls, written=None)


def _in_known_tags(template: ChatTemplate, text: str) -> str:
    """A family whose tags `answers.split` does not know shows them in its template."""
    if template.around_thought is None:
        return text
    opening, closing = template.around_thought
    if answers.split(f"{opening}thought{closing}content").reasoning:
        return text
    if opening and text.startswith(opening):
        return "<think>" + text.removeprefix(opening).replace(closing, "</think>", 1)
    return text.removeprefix(template.before_answer)


def _parsed(message: dict[str, Any], by_tags: Answer) -> Answer:
    """A parser passes over what it does not expect. Where it missed a call or a thought, the tags count."""
    content = message.get("content") or ""
    reasoning = message.get("reasoning_content") or message.get("thinking") or message.get("reasoning") or ""
    try:
        calls = tuple(ToolCall.model_validate(call) for call in message.get("tool_calls") or ())
    except ValidationError:
        return by_tags
    if len(calls) < len(by_tags.tool_calls) or (by_tags.reasoning and not reasoning):
        return by_tags
    if not (isinstance(content, str) and isinstance(reasoning, str)):
        return by_tags
    only_thought = bool(reasoning) and not (content or calls)
    return Answer(content, reasoning.strip(), calls, by_tags.unfinished or only_thought, by_tags.written)


def target(tokenizer: Tokenizer, task: Task, reply: Message | None = None) -> tuple[Prompt, list[int]]:
    """The prompt that generation sees, and the ids of the reply, up to and with its end token.

    The reply is an assistant message, by default the task's right answer. Where the task gives the
    start of the answer, its content is what follows that.
    """
    prompt = prompt_for(tokenizer, task)
    if reply is None:
        reply = right_reply(task)
    calls = [call["function"]["name"] for call in reply.get("tool_calls", ())]
    if prompt.started or tokenizer.template is None:
        if calls:
            cause = (
                "the task gives the start of its answer" if prompt.started else "there is no chat template"
            )
            raise EngineError(f"The tool call of task {task.id} cannot be trained on: {cause}.")
        return prompt, tokenizer.completion(prompt, reply["content"], end=True)

    if _thinks(tokenizer, prompt):
        reply = _with_thought_apart(reply)
    text = _written(tokenizer.template, task, prompt, reply)
    if not all(name in text for name in calls):
        raise EngineError(f"The pack's chat template does not write the tool calls of task {task.id}.")
    return prompt, tokenizer.turn(prompt, text, called=bool(calls))


def drops_reasoning(tokenizer: Tokenizer, task: Task) -> bool:
    """Whether the task has reasoning for which its target has no place."""
    if not task.reasoning:
        return False
    prompt = prompt_for(tokenizer, task)
    if prompt.started or tokenizer.template is None:
        return True
    return task.reasoning.strip() not in _written(tokenizer.template, task, prompt, task.reply)


def right_reply(task: Task) -> Message:
    if task.calls and not task.reference:
        return task.reply | {"tool_calls": [call.in_message() for call in task.calls]}
    return task.reply


def reply_of(result: Result) -> Message:
    """What a pack answered, as a message that another pack's template can write."""
    reply: Message = {"role": "assistant", "content": result.output}
    if result.reasoning:
        reply["reasoning_content"] = result.reasoning
    if result.tool_calls:
        reply["content"] = answers.split(result.output).content
        reply["tool_calls"] = [ToolCall(**call).in_message() for call in result.tool_calls]
    return reply


def _written(template: ChatTemplate, task: Task, prompt: Prompt, reply: Message) -> str:
    tools = task.tools or None
    closer = _closer(prompt.text)
    history = task.chat[:-1] if task.chat[-1]["role"] == "assistant" else task.chat
    text = template.turn(history, tools, reply)
    if text is not None:
        return text
    # Some templates write the earlier messages in another way once an answer follows them.
    text = template.turn(QUESTION, tools, reply)
    if text is not None and _closer(template.prompt(QUESTION, tools)) == closer:
        return text
    # The prompt opens a thought that the template does not write in a turn, or rules one out.
    reply = _with_thought_apart(reply)
    reasoning = reply.pop("reasoning_content", "")
    rest = template.after_thought(tools, reply)
    if closer is None:
        return rest
    return f"{reasoning}\n{closer}{rest}" if reasoning else closer + rest


def _with_thought_apart(reply: Message) -> Message:
    """Many datasets have the thought at the head of the content, between `<think>` tags."""
    content = reply["content"].lstrip()
    if not content.startswith("<think>") or "</think>" not in content:
        return dict(reply)
    thought, _, rest = content.removeprefix("<think>").partition("</think>")
    return reply | {"reasoning_content": thought.strip(), "content": rest.lstrip("\n")}


def _thinks(tokenizer: Tokenizer, prompt: Prompt) -> bool:
    """Whether the chat template has a place for a thought after this prompt."""
    template = tokenizer.template
    if template is None or prompt.started:
        return False
    return _closer(prompt.text) is not None or template.around_thought is not None


def _closer(prompt: str) -> str | None:
    """The tag that closes a thought which the prompt's last words open."""
    ending = prompt.rstrip()
    return next((closer for opener, closer in THOUGHTS.items() if ending.endswith(opener)), None)
