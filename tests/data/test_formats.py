import csv
import gzip
import io
import json

import pyarrow
import pytest
from pyarrow import parquet

from packgate.core.errors import Invalid, TooLarge
from packgate.data import apart, datasets, readers, taskfile
from packgate.data.tasks import Assets
from packgate.schemas.suites import ReadOptions
from packgate.storage.store import Store

USER, ANSWER = {"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}
SYSTEM, OTHER = {"role": "system", "content": "s"}, {"role": "assistant", "content": "b"}
FORMATS = {
    "alpaca_identity.json": (91, "sft", 91),
    "defog_questions_gen_sqlite.csv": (210, "sft", 210),
    "dpo_en_demo.json": (300, "orpo", 300),
    "openai_toy_chat.jsonl": (5, "sft", 8),
    "sharegpt_dummy_conversation.json": (500, "sft", 1000),
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(apart, "run", lambda work, _: work())

    def load(content, method="sft", **columns):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        (tmp_path / "upload").write_bytes(content)
        draft = datasets.draft("d", tmp_path / "upload", ReadOptions(columns=columns), tmp_path)
        store = Store(tmp_path / "store")
        draft.put(store)
        return draft.dataset, datasets.rows_for(store, draft.dataset, method)

    return load


def as_parquet(listed, **options):
    names = dict.fromkeys(name for row in listed for name in row)
    parquet.write_table(
        pyarrow.table({name: [row.get(name) for row in listed] for name in names}),
        out := io.BytesIO(),
        **options,
    )
    return out.getvalue()


def as_table(listed, separator):
    names = list(dict.fromkeys(name for row in listed for name in row))
    (writer := csv.writer(out := io.StringIO(), delimiter=separator)).writerows(
        [["My rows"], [], map(str.title, names)]
    )
    cells = ([row.get(name, "") for name in names] for row in listed)
    writer.writerows([one if isinstance(one, str) else json.dumps(one) for one in row] for row in cells)
    return out.getvalue().encode("utf-8-sig")


@pytest.mark.parametrize(
    "row",
    [
        {"messages": [SYSTEM, USER, ANSWER]},
        {
            "messages": [
                SYSTEM | {"role": "developer"},
                USER | {"content": [{"type": "text", "text": "q"}]},
                ANSWER,
            ]
        },
        {"system": "s", "instruction": "q", "input": "", "output": "a"},
        {"system": "s", "conversations": [{"from": "human", "value": "q"}, {"from": "gpt", "value": "a"}]},
        {"prompt": [SYSTEM, USER], "completion": [ANSWER]},
        {"messages": [SYSTEM, USER], "completion": "a"},
    ],
)
def test_each_shape_gives_the_same_example_and_the_same_task(load, row):
    (example,) = load([row])[1]
    (task,) = taskfile.read_tasks(io.BytesIO(json.dumps(row).encode()), "exact", Assets())
    assert (example.chat, example.reference) == (task.chat, task.reference) == ([SYSTEM, USER], "a")


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "q", "chosen": "a", "rejected": "b"},
        {"instruction": "q", "chosen": "a", "rejected": "b"},
        {"prompt": [USER], "chosen": [ANSWER], "rejected": [OTHER]},
        {"prompt": "q", "chosen": [USER, ANSWER], "rejected": [USER, OTHER]},
    ],
)
def test_each_shape_gives_the_same_preference(load, row):
    (found,) = load([row], "orpo")[1]
    assert (found.chat, found.chosen, found.rejected) == ([USER], ["a"], ["b"])


def test_every_assistant_turn_is_taught_unless_its_weight_is_zero(load):
    _, taught = load([{"messages": [USER, ANSWER, USER, ANSWER | {"weight": 0}, USER, OTHER]}])
    assert [(len(row.chat), row.reference) for row in taught] == [(1, "a"), (5, "b")]


@pytest.mark.parametrize(
    ("row", "columns", "cause"),
    [
        ({"frage": "q"}, {}, "Row 2: .*Its fields are frage. Map a column"),
        ({"prompt": "q"}, {"completion": "antwort"}, "'antwort', and the file has prompt"),
        ({"frage": "q"}, {"frage": "prompt"}, "'frage' is no field"),
        ({"conversations": [{"from": "narrator", "value": "q"}]}, {}, "Row 2: messages.0.role"),
        ({"messages": [USER | {"content": [{"type": "image_url"}]}]}, {}, "Row 2: .* not text"),
        ({"chosen": [USER, ANSWER], "rejected": [SYSTEM, OTHER]}, {}, "Row 2: .* only in their last"),
        ({"instruction": "q", "output": ""}, {}, "row 2 needs a `completion`"),
    ],
)
def test_no_row_is_dropped_and_an_error_names_it(load, row, columns, cause):
    with pytest.raises(Invalid, match=cause):
        load([{"prompt": "q", "completion": "a"}, row], **columns)


@pytest.mark.parametrize("name", FORMATS)
def test_a_public_file_loads_whole_and_the_same_however_it_is_saved(load, public_data, name):
    content, (count, method, examples) = (public_data / "formats" / name).read_bytes(), FORMATS[name]
    columns = {"prompt": "Question", "completion": "query"} if name.endswith(".csv") else {}
    dataset, taught = load(content, method, **columns)
    assert (dataset.rows, len(taught)) == (count, examples)

    def learnt(rows):
        return [(row.chat, row.reference, row.chosen, row.rejected) for row in rows]

    listed = readers.read_rows(io.BytesIO(content), ["question"])
    windows = b"\xef\xbb\xbf" + content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") + b"\r\n\r\n"
    tables = [as_table(listed, separator) for separator in ",;\t"]
    for saved in (windows, gzip.compress(content), as_parquet(listed), json.dumps(listed).encode(), *tables):
        assert learnt(load(saved, method, **columns)[1]) == learnt(taught)


def test_a_parquet_file_that_is_cut_or_unpacks_too_far_is_refused(load, monkeypatch):
    with pytest.raises(Invalid, match="Parquet file cannot be read"):
        load(as_parquet([{"prompt": "q"}])[:-9])
    monkeypatch.setattr(readers, "MAX_BYTES", 2**20)
    with pytest.raises(TooLarge):
        load(as_parquet([{"prompt": "q" * 100_000}] * 100))
