"""The commands for notes, Slack and variants, against an API with no worker."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from fake_variants import variant
from loopback import listening, token_for
from packgate.cli import app
from packgate.core.errors import Invalid, PackgateError


@pytest.fixture
def run(api, registry, tmp_path, monkeypatch):
    def run(command):
        result = CliRunner().invoke(app, shlex.split(command), env=given, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        # The API, which is in this process, may have logged a line first.
        return json.loads(result.stdout.splitlines()[-1]) if "--json" in command else result.stdout

    monkeypatch.chdir(tmp_path)
    with listening(api) as url:
        given = {"PACKGATE_URL": url, "PACKGATE_TOKEN": token_for(api, "admin")}
        yield run


def test_labels_are_set_filtered_by_and_removed(run, released):
    def labelled(label):
        return [pack["id"] for pack in run(f"pack list --label {label} --json")]

    released("a", "b")
    run("pack describe a --label ticket=T-1 --label draft=")
    run("pack describe production --label ticket=x=y --description 'The second'")
    assert (labelled("ticket"), labelled("ticket=x=y"), labelled("draft")) == (["b", "a"], ["b"], ["a"])
    assert run("pack describe a --unlabel draft --json")["labels"] == {"ticket": "T-1"}
    assert "The second" in run("pack show b")

    run("model describe --label team=support")
    assert '{"team": "support"}' in run("model list --label team=support")
    assert run("model list --label team=sales") == "None yet.\n"
    with pytest.raises(Invalid, match="Give --description"):
        run("model describe")


def test_a_list_has_one_aligned_line_to_a_row_whatever_users_wrote(run):
    for name in ("two\nlines", "\x1b[31mred", "漢字"):
        run(f"token create '{name}' --scope curate")
    rows = [
        line.split("  ", 1)[1].partition('["')[0] for line in run("token list --limit 3").splitlines()[1:]
    ]
    assert rows == ["漢字       ", "\ufffd[31mred   ", "two lines  "]


def test_a_webhook_can_be_made_for_slack(run, registry):
    registry.settings.webhook_allow = ["127.0.0.1"]
    run("webhook create http://127.0.0.1/hook --format slack")
    assert [webhook["format"] for webhook in run("webhook list --json")] == ["slack"]


def test_a_gguf_file_is_pushed_under_the_name_of_its_link(run, api, released, registry, tmp_path):
    released("a")
    gate = api.get("/models/default").json()["gate"] | {"variants": {"q4": {"runner": "llama-server"}}}
    api.put("/models/default", json={"gate": gate})
    (tmp_path / "blob").write_bytes(b"GGUF and so on")
    (tmp_path / "model.gguf").symlink_to("blob")  # as in the Hub's cache
    request = run("push model.gguf --variant q4 --of production --detach --json")["request"]
    assert (request["of"], request["name"]) == ("a", "q4")
    assert registry.store.path(request["source"]["files"]["model.gguf"]).read_bytes() == b"GGUF and so on"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("m.gguf --variant q4", "Give both"),
        ("m.gguf --variant q4 --of nothing", "no pack 'nothing'"),
        ("m.gguf --variant q4 --of a --max-new-tokens 4", "decodes as its pack does"),
        ("m-00001-of-00002.gguf --variant q4 --of a", "all the parts"),
        ("none.gguf --variant q4 --of a", "there is no"),
        ("m.gguf", "--variant NAME --of PACK"),
    ],
)
def test_a_wrong_push_of_a_variant_is_refused_before_any_upload(
    run, released, registry, tmp_path, options, said
):
    released("a")
    for name in ("m.gguf", "m-00001-of-00002.gguf"):
        (tmp_path / name).write_bytes(b"GGUF")
    stored = registry.store.listing()
    with pytest.raises(PackgateError, match=said):
        run(f"push {options}")
    assert registry.store.listing() == stored


def test_variants_are_listed_newest_first_with_what_became_of_them(run, api, released):
    released("a")
    variant(api, "a", "q8")
    variant(api, "a", "q2", "FAIL")
    listed = [line.split()[1:4] for line in run("variant list").splitlines()[1:]]
    assert listed == [["q2", "FAIL", "false"], ["q8", "SHIP", "true"]]
