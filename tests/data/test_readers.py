import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from packgate.core.errors import Invalid, TooLarge
from packgate.data import readers

CLEAN = [{"prompt": "a, b; c", "reference": "1"}, {"prompt": "é\nf", "reference": "2"}]
LINES = "\n".join(map(json.dumps, CLEAN))


def read(content):
    return readers.read_rows(
        io.BytesIO(content.encode() if isinstance(content, str) else content), ["prompt", "reference"]
    )


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n").replace("prompt", "Prompt"),
        json.dumps(CLEAN, indent=2),
        gzip.compress(LINES.encode(), mtime=0),
        'prompt,reference\n"a, b; c",1\n"é\nf",2\n',
        'My tasks;\r\n;\r\n Prompt ;REFERENCE\r\n"a, b; c";1\r\n;\r\n"é\r\nf";2\r\n',
        'reference, prompt\n1, "a, b; c"\n2, "é\nf"\n',
        'reference\tprompt\t\n1\ta, b; c\t\n2\t"é\nf"\t\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_rows(content):
    assert read(content) == CLEAN


@given(
    st.lists(st.tuples(*[st.text('ab,;"\t|\n{ ', min_size=1).filter(str.strip)] * 2), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_table_comes_back_whole(cells, separator):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([("prompt", "reference"), *cells])
    assert [(row["prompt"], row["reference"]) for row in read(file.getvalue())] == cells


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("prompt,reference\na,b,c", "Line 2: more cells"),
        ('prompt,reference\n"a,b\nc,d', "Line 3"),
        ("prompt,Prompt\na,b", "twice"),
        ("one,two\na,b", "neither JSON nor a table"),
        ("[1]", "Row 1 is not an object"),
        (gzip.compress(LINES.encode(), mtime=0)[:-9], "damaged"),
    ],
)
def test_an_ambiguous_file_gets_a_message(content, cause):
    with pytest.raises(Invalid, match=cause):
        read(content)


def test_limits_on_size_rows_and_nesting(monkeypatch):
    monkeypatch.setattr(readers, "MAX_BYTES", 2**20)
    for content in (
        gzip.compress(bytes(2**21)),
        "{}" * 200_001,
        '{"a":' * 50 + "1" + "}" * 50,
        "[" * 100_000,
    ):
        with pytest.raises(TooLarge):
            read(content)


def test_typed_quotes_inside_a_cell_are_text_and_a_missing_one_is_an_error():
    assert read('prompt,reference\n"say "hi, you" or "bye"",1\n')[0]["prompt"] == 'say "hi, you" or "bye"'
    with pytest.raises(Invalid, match="Line 3"):
        read('prompt,reference\n"open,1\n"next",2\n')
