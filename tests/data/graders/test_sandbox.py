"""Generated code against files, sockets and processes that these tests set up."""

import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from packgate.data import graders, sandbox
from packgate.data.tasks import Assets, Task


def run(code, **options):
    return sandbox.run(
        "python.run_tests", candidates=[f"import os, socket\n{code}"], tests="assert True", **options
    )


def refused(code):
    return run(code).detail.startswith("PermissionError")


def test_ordinary_code_has_a_scratch_folder_threads_and_libraries():
    code = """
import asyncio, numpy, tempfile, threading
os.makedirs("a/b"); open("a/b/c", "w").write("x"); assert open("a/b/c").read() == "x"
tempfile.TemporaryFile().close()
thread = threading.Thread(target=print); thread.start(); thread.join()
asyncio.run(asyncio.to_thread(numpy.ones, 3))
"""
    assert (run(code).reason, run(code).detail) == (None, "")


@pytest.mark.parametrize(
    "attempt",
    [
        "open(FILE).read()",
        "open(FILE, 'a')",
        "open(FILE + '.new', 'w')",
        "os.listdir(os.path.dirname(FILE))",
        "os.remove(FILE)",
        "os.rename(FILE, 'mine')",
        "os.link(FILE, 'mine')",
        "os.symlink(FILE, 'mine'); open('mine')",
        "os.truncate(FILE, 0)",
        "os.chmod(FILE, 0o777)",
        "os.utime(FILE, (0, 0))",
    ],
)
def test_code_cannot_touch_a_file_outside_its_folder(tmp_path, attempt):
    (secret := tmp_path / "secret").write_text("key")
    before = secret.stat()
    assert refused(f"FILE = {str(secret)!r}\n{attempt}")
    assert (secret.stat(), list(tmp_path.iterdir())) == (before, [secret])


def test_a_readable_file_cannot_be_changed(tmp_path):
    (data := tmp_path / "data").write_text("rows")
    assert run(f"assert open({str(data)!r}).read() == 'rows'", readable=[data]).reason is None
    assert run(f"os.open({str(data)!r}, os.O_RDONLY | os.O_TRUNC)", readable=[data]).reason == "error"
    assert data.read_text() == "rows"


@pytest.mark.parametrize(
    ("family", "kind"),
    [
        (socket.AF_INET, socket.SOCK_STREAM),
        (socket.AF_INET, socket.SOCK_DGRAM),
        (socket.AF_UNIX, socket.SOCK_DGRAM),
    ],
)
def test_code_cannot_reach_a_socket(family, kind):
    with socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else "")
        if kind == socket.SOCK_STREAM:
            listener.listen()
        address = listener.getsockname()
        assert refused(f"socket.socket({family}, {kind}).connect({address!r})")
        if family == socket.AF_UNIX:
            assert refused(f"socket.socketpair(type={kind})[0].sendto(b'x', {address!r})")


def test_code_cannot_signal_read_or_start_a_process():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        assert refused(f"os.kill({other.pid}, 9)")
        assert refused(f"open('/proc/{other.pid}/environ')")
        assert refused(f"import resource; resource.prlimit({other.pid}, resource.RLIMIT_CPU, (0, 0))")
        assert refused("os.fork()")
        assert refused("import sys; os.execv(sys.executable, ['python', '-c', ''])")
        assert other.poll() is None
        other.communicate(b"\n")


def test_code_sees_no_secret_of_the_worker(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "secret")
    with ThreadPoolExecutor(1) as fresh:
        assert fresh.submit(run, "assert 'HF_TOKEN' not in os.environ").result().reason is None


def test_time_is_cpu_time_and_memory_and_files_are_bounded():
    assert run("while True: pass", cpu_seconds=1).reason == "time"
    assert run("import time; time.sleep(1.2)", cpu_seconds=1).reason is None
    assert run("x = bytearray(2**31)").reason == "memory"
    assert run("open('big', 'wb').write(bytes(2**25))").reason == "error"
    assert refused("import resource; resource.prlimit(0, resource.RLIMIT_CPU, (-1, -1))")


def test_runs_leave_no_zombie_descriptor_or_folder():
    folder = Path(run("raise Exception(os.getcwd())").detail.split()[-1])
    server = psutil.Process(sandbox._server("python").process.pid)
    descriptors = server.num_fds()
    for code in ("os._exit(0)", "os.abort()", "for _ in range(1500): os.mkdir('d'); os.chdir('d')"):
        run(code)
    deep = Path(
        run("os.mkdir('locked', 0o300); open('locked/f', 'w'); raise Exception(os.getcwd())").detail.split()[
            -1
        ]
    )
    assert (server.children(), server.num_fds(), folder.exists(), deep.exists()) == (
        [],
        descriptors,
        False,
        False,
    )


def test_where_the_kernel_lacks_landlock_nothing_runs(tmp_path):
    program = f"""
import errno, pyseccomp
old_kernel = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
old_kernel.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
old_kernel.load()
from packgate.data import sandbox
sandbox.run("python.run_tests", candidates=["open('{tmp_path}/ran', 'w')"], tests="assert True")
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "NoSandbox" in ended.stderr
    assert "Landlock is not available" in ended.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_child_that_is_killed_from_outside_is_a_fault_and_no_grade(number):
    task = Task(prompt="?", tests="assert True")
    with ThreadPoolExecutor(1) as thread:
        server = psutil.Process(thread.submit(sandbox._server, "python").result().process.pid)
        assert thread.submit(run, "pass").result().reason is None
        answer = "import time\nopen('started', 'w')\ntime.sleep(30)"
        grading = thread.submit(graders.grade, "python", task, answer, Assets())
        while not any(Path(child.cwd(), "started").exists() for child in server.children()):
            assert not grading.done()
            time.sleep(0.02)
        server.children()[0].send_signal(number)
        with pytest.raises(OSError, match="killed from outside"):
            grading.result()
        assert thread.submit(run, "pass").result().reason is None


def test_code_that_crashes_by_itself_is_an_error_of_its_own():
    assert run("import ctypes; ctypes.string_at(0)").reason == "error"
    assert run("import signal; os.kill(os.getpid(), signal.SIGKILL)").reason == "error"
