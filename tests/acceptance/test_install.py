"""Installed outside the checkout. These fetch packages, so only `make test-guide` runs them."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_serves_without_torch_and_runs_the_demo_with_it(request, tmp_path, source):
    if not request.config.getoption("real"):
        pytest.skip("Run make test-guide.")
    options = {"cwd": tmp_path, "env": os.environ | {"PACKGATE_HOME": str(tmp_path / "home")}, "text": True}

    def run(program, *arguments, check=True):
        command = [tmp_path / "env" / "bin" / program, *arguments]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=check, **options)

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    if source == "wheel":
        run("pip", "wheel", "--no-deps", ROOT)
    url = next(tmp_path.glob("*.whl")).as_uri() if source == "wheel" else f"git+file://localhost{ROOT}"
    run("pip", "install", "--constraint", ROOT / "constraints.txt", f"packgate @ {url}")
    assert run("python", "-c", "import torch", check=False).returncode == 1
    assert "Install packgate[worker]" in run("packgate", "serve", check=False).stderr
    command = [tmp_path / "env/bin/packgate", "serve", "--no-worker", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as server:
        try:
            link = [server.stdout.readline() for _ in range(3)][-1].split()[-1]
            assert "There is no model yet" in httpx.get(link, follow_redirects=True, trust_env=False).text
        finally:
            server.terminate()

    run("pip", "install", "--constraint", ROOT / "constraints.txt", f"packgate[worker] @ {url}")
    assert "pack.rolled_back, release 3" in run("packgate", "demo").stdout
