"""Take away, for good, this process's access to everything but a scratch folder.

Landlock limits files, seccomp allows only listed system calls, and rlimits bound the rest.
None of them needs privileges or namespaces, so they work in a default container.
"""

import ctypes
import errno
import fcntl
import os
import resource
import signal
import struct
import sys
import sysconfig
import termios
from collections.abc import Iterable
from pathlib import Path

MEMORY_BYTES = 2**30
FILE_BYTES = 16 * 2**20

LIBRARIES = [
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    # An environment may be layered on another. Other folders on the path may hold a user's own files.
    *(folder for folder in sys.path if Path(folder).name in ("site-packages", "dist-packages")),
    *(f"{sys.base_prefix}/lib", "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo"),
    *("/etc/ld.so.cache", "/dev/urandom"),
]

# No socket, fork, exec or ptrace, and none of the calls that Landlock does not see, such as chmod.
SYSTEM_CALLS = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 pipe pipe2 ftruncate fsync fdatasync
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd
    chdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 sendfile umask
    brk mmap munmap mremap mprotect madvise futex set_robust_list rseq sched_yield sched_getaffinity
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer restart_syscall
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    getpid gettid getuid geteuid getgid getegid getrandom uname sysinfo exit exit_group
"""

_libc = ctypes.CDLL(None, use_errno=True)
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_SET_PARENT_DEATH_SIGNAL, _SET_NO_NEW_PRIVILEGES, _SET_SECCOMP = 1, 38, 22
_WRITE_FILE, _READ_FILE, _READ_FOLDER, _REMOVE, _MAKE_PLAIN, _EVERY_RIGHT = 2, 4, 8, 0x30, 0x180, 0x1FFF


def system_call_filter() -> bytes:
    """Compiled once, in the server."""
    import pyseccomp as seccomp

    def masked(argument: int, mask: int, value: int) -> object:
        return seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    for name in SYSTEM_CALLS.split():
        rules.add_rule(seccomp.ALLOW, name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
        for mask, value in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)):
            rules.add_rule(seccomp.ALLOW, name, masked(flags, mask, value))
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL, fcntl.F_DUPFD_CLOEXEC):
        rules.add_rule(seccomp.ALLOW, "fcntl", seccomp.Arg(1, seccomp.EQ, command))
    for command in (termios.FIOCLEX, termios.FIONBIO, termios.TCGETS):
        rules.add_rule(seccomp.ALLOW, "ioctl", seccomp.Arg(1, seccomp.EQ, command))
    rules.add_rule(seccomp.ALLOW, "prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))
    # A connected pair of streams reaches only itself, and asyncio needs one.
    rules.add_rule(seccomp.ALLOW, "socketpair", masked(1, 0xF, 1))
    for name in ("getsockname", "sendto", "recvfrom"):
        rules.add_rule(seccomp.ALLOW, name)
    clone_thread = 0x10000
    rules.add_rule(seccomp.ALLOW, "clone", masked(0, clone_thread, clone_thread))
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")  # libc then uses clone, whose flags can be read
    with os.fdopen(os.memfd_create("filter"), "w+b") as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def confine(scratch: str, readable: Iterable[str], cpu_seconds: int, call_filter: bytes) -> None:
    _check(_libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0), "prctl")
    _check(_libc.prctl(_SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0), "prctl")
    ruleset = _check(_libc.syscall(_CREATE_RULESET, struct.pack("Q", _EVERY_RIGHT), 8, 0), "Landlock")
    for path in [*LIBRARIES, *readable]:
        _allow(ruleset, path, (_READ_FILE | _READ_FOLDER) if Path(path).is_dir() else _READ_FILE)
    _allow(ruleset, os.devnull, _READ_FILE | _WRITE_FILE)
    _allow(ruleset, scratch, _READ_FILE | _READ_FOLDER | _WRITE_FILE | _REMOVE | _MAKE_PLAIN)
    _check(_libc.syscall(_RESTRICT_SELF, ruleset, 0), "Landlock")
    os.close(ruleset)
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds + 1))
    for limit, value in (
        (resource.RLIMIT_AS, MEMORY_BYTES),
        (resource.RLIMIT_FSIZE, FILE_BYTES),
        (resource.RLIMIT_NOFILE, 64),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(limit, (value, value))
    instructions = ctypes.create_string_buffer(call_filter)
    program = struct.pack("HP", len(call_filter) // 8, ctypes.addressof(instructions))
    _check(_libc.prctl(_SET_SECCOMP, 2, program, 0, 0), "seccomp")


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        opened = os.open(path, os.O_PATH)
    except FileNotFoundError:
        return
    _check(_libc.syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, opened), 0), "Landlock")
    os.close(opened)


def _check(result: int, what: str) -> int:
    if result < 0:
        raise OSError(f"{what} is not available ({os.strerror(ctypes.get_errno())}).")
    return result
