"""The example workflow's own shell steps, with a stand-in for `gh` that records what it is given."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from packgate.server.local import environment
from tiny import task, tasks

WORKFLOW = Path(__file__).parents[2] / "examples" / "github-actions.yml"
STEPS = yaml.safe_load(WORKFLOW.read_text())["jobs"]["gate"]["steps"]
SCRIPTS = {step["name"]: step["run"] for step in STEPS if "run" in step}


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on the PATH")
def test_actionlint_accepts_the_workflow():
    checked = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True)
    assert (checked.returncode, checked.stdout) == (0, "")


def test_no_expression_is_expanded_inside_a_script():
    assert [name for name, script in SCRIPTS.items() if "${{" in script] == []


@pytest.mark.embedded
def test_a_rejected_pack_fails_the_job_and_its_report_is_the_comment(line, served, knowing, tmp_path):
    hostile = "$(touch ran)`touch ran`"
    line.in_production(knowing(range(19)), [*tasks(range(18)), task(18, id=hostile)])
    shutil.copytree(knowing(range(17)), tmp_path / "adapter")
    gh = tmp_path / "gh"
    gh.write_text('#!/bin/sh\ncp "$5" "comment-on-$3"\n')
    gh.chmod(0o755)
    given = environment(tmp_path, url=served.url, token=served.token, model=line.name) | {
        "PATH": f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "PROMOTE": "--no-promote",
        "PULL_REQUEST": "7",
    }

    statuses = [
        subprocess.run(["bash", "-e", "-c", SCRIPTS[name]], cwd=tmp_path, env=given).returncode
        for name in ("Push", "Comment")
    ]
    comment = (tmp_path / "comment-on-7").read_text()
    assert (statuses, (tmp_path / "ran").exists()) == ([1, 0], False)
    assert "FAIL" in comment
    assert hostile in comment
