import shutil

import pytest

from packgate.data import graders
from packgate.data.graders import versions


@pytest.mark.parametrize(
    ("file", "changed"),
    [
        ("graders/numerals.py", {"number"}),
        ("sandbox/latex.py", {"number"}),
        ("sandbox/watch.py", {"python"}),
        ("answers.py", {"text", "number", "python"}),
        ("suites.py", set()),
    ],
)
def test_a_version_changes_with_the_code_that_the_grader_runs(tmp_path, monkeypatch, file, changed):
    before = {name: graders.version(name) for name in ("text", "number", "python")}
    copy = shutil.copytree(versions._ROOT / "packgate" / "data", tmp_path / "packgate" / "data")
    (copy / file).write_text((copy / file).read_text() + "MENDED = True\n")
    monkeypatch.setattr(versions, "_ROOT", tmp_path)
    monkeypatch.setattr(versions, "of", versions.of.__wrapped__)
    assert {name for name in before if graders.version(name) != before[name]} == changed
