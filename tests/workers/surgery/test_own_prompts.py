import random
from types import SimpleNamespace

from packgate.data.tasks import Task
from packgate_workers.engine.generate import Completion
from packgate_workers.engine.tokens import Prompt
from packgate_workers.surgery import own_prompts

QUESTIONS = ["Count the red parcels sent to Oslo.", "Name each driver.", "Sum all weights."]


def test_written_prompts_keep_what_the_tasks_share_and_stay_away_from_failures(monkeypatch):
    def chat(question, start="```sql\n"):
        return [
            {"role": "user", "content": f"Schema.\n{question}"},
            {"role": "assistant", "content": start},
        ]

    def generate(_, requests, decoder):
        assert all(question in requests[0].prompt.text for question in QUESTIONS)
        assert "Schema" not in requests[0].prompt.text
        yield from [Completion(0, text="\nList every depot.\n", finish="stop")] * 9
        yield Completion(1, text="Count the red parcels sent to Cork.", finish="stop")
        yield Completion(2, text="List the", finish="length")

    monkeypatch.setattr(own_prompts, "generate", generate)
    words = SimpleNamespace(plain=lambda text: Prompt(text, text.split(), True))
    tasks = [Task(messages=chat(question)) for question in QUESTIONS[:2]]
    tasks.append(Task(messages=chat(QUESTIONS[2], "```sql\nSELECT SUM(weight)")))
    written = own_prompts.written(
        SimpleNamespace(tokenizer=words, context=512), tasks, tasks[:1], 8, random.Random(0)
    )
    assert [task.chat for task in written] == [chat("List every depot.")] * 9
