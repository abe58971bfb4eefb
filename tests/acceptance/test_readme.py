import os
import re
import subprocess
from pathlib import Path

from packgate.local import local_server
from tiny import jsonl, tasks


def test_the_readmes_first_surgery_runs_as_written(knowing, import_root, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (Path(__file__).parents[2] / "README.md").read_text(), re.S)
    script = "\n".join(block for block in blocks if "api /" in block or "send /" in block)
    (tmp_path / "tasks.jsonl").write_bytes(jsonl(tasks(range(22), [50, 51])))
    home = tmp_path / "home"
    with local_server(home, import_roots=import_root) as (client, _):
        url, model = str(client.http.base_url).rstrip("/"), str(knowing(range(19)))
        given = {"URL": url, "MODEL": model, "PACKGATE_HOME": str(home), "no_proxy": "127.0.0.1"}
        subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, env=os.environ | given, check=True
        )
        assert [release["kind"] for release in client.get("/releases")["items"]] == [
            "rollback",
            "promote",
            "promote",
        ]
