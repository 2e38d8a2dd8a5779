import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from hpp.evidence import process, supervisor
from hpp.evidence.strays import Strays

# Leaves a plain child, and a double-forked one with its own session and no environment.
FAMILY = """
import os, shutil, subprocess, sys, time
sleep = [shutil.which("sleep"), "60"]
pids = [os.getpid(), subprocess.Popen(sleep).pid]
reader, writer = os.pipe()
if not os.fork():
    env = {} if sys.platform == "linux" else None
    os.write(writer, b"%d" % subprocess.Popen(sleep, env=env, start_new_session=True).pid)
    os._exit(0)
os.wait()
print(" ".join(map(str, [*pids, int(os.read(reader, 20))])), flush=True)
time.sleep(float(sys.argv[1]))
"""
CALLER = """
import os, sys
from hpp.evidence.process import run
ended = run(sys.argv[1:], cwd=".", env=os.environ, timeout=60, on_output=lambda b: os.write(1, b))
print(ended.how)
"""


def family(seconds):
    return [sys.executable, "-S", "-c", FAMILY, str(seconds)]


def run(*argv, **options):
    chunks = []
    defaults = {"cwd": ".", "env": os.environ, "timeout": 60, "on_output": chunks.append}
    return process.run(argv, **defaults | options), b"".join(chunks)


def living(pids):
    found = []
    for pid in map(int, pids.split()):
        try:
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                found.append(pid)
        except psutil.NoSuchProcess:
            pass
    return found


def start_caller(*argv, **options):
    command = [sys.executable, "-c", CALLER, *argv]
    return subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True, **options)


@pytest.mark.parametrize("code", [0, 3])
def test_the_exit_code_and_merged_output_come_back(code):
    ended, output = run("sh", "-c", f"echo out; echo err >&2; exit {code}")
    assert (ended.how, ended.exit_code, output) == ("exited", code, b"out\nerr\n")


def test_stderr_can_be_kept_apart():
    errors = []
    _, output = run("sh", "-c", "echo out; echo err >&2", on_error=errors.append)
    assert (output, errors) == (b"out\n", [b"err\n"])


def test_death_by_a_signal_is_named():
    ended, _ = run("sh", "-c", "kill 0")
    assert (ended.how, ended.exit_code) == ("exited", -signal.SIGTERM)
    assert "signal 15" in ended.detail


def test_arguments_reach_no_shell():
    assert run("echo", "$HOME; *", "\udcff")[1] == b"$HOME; * \xff\n"


def test_the_environment_is_the_given_one_and_a_mark():
    _, output = run("env", env={"PATH": os.environ["PATH"]})
    assert sorted(line[:4] for line in output.splitlines()) == [b"HPP_", b"PATH"]


def test_a_broken_pipe_ends_a_child_quietly():
    assert run("sh", "-c", "yes | head -n 1")[1] == b"y\n"


def test_large_input_is_delivered_or_may_be_left_unread():
    data = b"0123456789" * 300_000
    assert run("cat", stdin=data)[1] == data
    assert run("true", stdin=data)[0].exit_code == 0


def test_our_stdin_is_not_inherited():
    with start_caller("cat", stdin=subprocess.PIPE) as caller:
        assert caller.stdout.read() == b"exited\n"


def test_no_other_descriptor_is_inherited(tmp_path):
    with open(tmp_path / "lock", "w") as lock:
        os.set_inheritable(lock.fileno(), True)
        probe = "import os; print([n for n in range(3, 200) if os.path.exists(f'/dev/fd/{n}')])"
        assert run(sys.executable, "-S", "-c", probe)[1] == b"[]\n"


def test_a_program_is_found_from_cwd_and_on_the_given_path(project):
    project.write("bin/tool", "#!/bin/sh\necho ran").chmod(0o755)
    top = str(project.top)
    assert run("bin/tool", cwd=top)[1] == b"ran\n"
    assert run("tool", cwd=top, env={"PATH": "bin"})[1] == b"ran\n"
    assert run("tool", cwd=top)[0].how == "could-not-start"


@pytest.mark.parametrize(
    "argv", [[], [""], ["./absent"], ["./plain"], ["./no-shebang"], ["./"], ["echo", "a\0b"]]
)
def test_what_cannot_be_started_says_why(project, argv):
    project.write("plain", "#!/bin/sh\n")
    project.write("no-shebang", "echo ran").chmod(0o755)
    ended, output = run(*argv, cwd=str(project.top))
    assert (ended.how, ended.exit_code, output) == ("could-not-start", None, b"")
    assert ended.detail


def test_a_missing_folder_cannot_start(tmp_path):
    assert run("true", cwd=str(tmp_path / "gone"))[0].how == "could-not-start"


def test_nothing_survives_a_normal_exit():
    ended, pids = run(*family(0))
    assert (ended.exit_code, len(pids.split()), living(pids)) == (0, 3, [])


def test_nothing_survives_a_timeout():
    ended, pids = run(*family(60), timeout=0.5)
    assert (ended.how, living(pids)) == ("timeout", [])


def test_a_program_that_ignores_sigterm_is_killed_on_cancel():
    cancel, pids = threading.Event(), []
    script = "trap '' TERM; sleep 60 & echo $$ $!; wait"
    ended, _ = run(
        "sh", "-c", script, cancel=cancel, on_output=lambda b: (pids.append(b), cancel.set())
    )
    assert (ended.how, living(pids[0])) == ("interrupted", [])


def test_a_cancelled_run_never_starts(tmp_path):
    cancel = threading.Event()
    cancel.set()
    assert run("touch", "ran", cwd=str(tmp_path), cancel=cancel)[0].how == "interrupted"
    assert not (tmp_path / "ran").exists()


def test_nothing_survives_an_error_in_the_sink():
    def sink(chunk):
        raise LookupError(chunk)

    with pytest.raises(LookupError) as raised:
        run(*family(60), on_output=sink)
    assert living(raised.value.args[0]) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_interrupts_the_run_and_spares_the_caller(number):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The suite may run under nohup.
    with start_caller(*family(60)) as caller:
        signal.signal(signal.SIGHUP, before)
        pids = caller.stdout.readline()
        caller.send_signal(number)
        assert (caller.stdout.read(), living(pids)) == (b"interrupted\n", [])


def test_signal_handlers_are_put_back():
    before = signal.getsignal(signal.SIGINT)
    run("true")
    assert signal.getsignal(signal.SIGINT) is before


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_nothing_survives_kill_9_of_the_caller(kill):
    with start_caller(*family(60)) as caller:
        pids = caller.stdout.readline()
        assert len(living(pids)) == 3
        kill(caller.pid, signal.SIGKILL)
    deadline = time.monotonic() + 30
    while living(pids) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert living(pids) == []


def test_killing_the_supervisor_is_no_pass_and_no_escape():
    ended, pids = run("sh", "-c", "sleep 60 & echo $$ $!; kill -9 $PPID; wait")
    assert (ended.how, living(pids)) == ("interrupted", [])


def test_runs_in_threads_leave_each_other_alone():
    cancel, started, pids = threading.Event(), threading.Event(), []

    def sink(chunk):
        pids.append(chunk)
        started.set()

    with ThreadPoolExecutor(4) as pool:
        long = pool.submit(run, *family(60), cancel=cancel, on_output=sink)
        started.wait(30)
        codes = [each[0].exit_code for each in pool.map(lambda _: run(*family(0)), range(3))]
        alive = living(pids[0])
        cancel.set()
    assert (codes, len(alive)) == ([0, 0, 0], 3)
    assert (long.result()[0].how, living(pids[0])) == ("interrupted", [])


def test_without_a_subreaper_the_mark_finds_an_orphan_and_spares_a_stranger():
    mark = f"HPP_RUN_{os.urandom(8).hex()}"
    marked = subprocess.Popen(["sleep", "60"], env={**os.environ, mark: "1"})
    leader = subprocess.Popen(["sleep", "60"], start_new_session=True)
    with marked, leader, subprocess.Popen(["sleep", "60"]) as stranger:
        supervisor.end(Strays(mark, session=leader.pid))
        left = living(f"{marked.pid} {leader.pid} {stranger.pid}")
        stranger.kill()
    assert left == [stranger.pid]
