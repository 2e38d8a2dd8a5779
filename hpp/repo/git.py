"""The one way that hpp calls git. It uses posix_spawn because importing subprocess takes 8 ms."""

import os
import select

from hpp.repo.locate import Worktree

# `git rev-parse --local-env-vars`, then the variables that change what plumbing reads or prints.
_CLEARED = (
    b"GIT_ALTERNATE_OBJECT_DIRECTORIES",
    b"GIT_COMMON_DIR",
    b"GIT_CONFIG",
    b"GIT_CONFIG_COUNT",
    b"GIT_CONFIG_PARAMETERS",
    b"GIT_DIR",
    b"GIT_IMPLICIT_WORK_TREE",
    b"GIT_INDEX_FILE",
    b"GIT_INTERNAL_SUPER_PREFIX",
    b"GIT_OBJECT_DIRECTORY",
    b"GIT_PREFIX",
    b"GIT_REPLACE_REF_BASE",
    b"GIT_SHALLOW_FILE",
    b"GIT_WORK_TREE",
    b"GIT_ATTR_SOURCE",
    b"GIT_DIFF_OPTS",
    b"GIT_EXTERNAL_DIFF",
    b"GIT_GLOB_PATHSPECS",
    b"GIT_ICASE_PATHSPECS",
    b"GIT_NAMESPACE",
    b"GIT_NOGLOB_PATHSPECS",
    b"GIT_QUARANTINE_PATH",
)
_FORCED = {
    b"GCM_INTERACTIVE": b"never",
    b"GIT_ASKPASS": b"",
    b"GIT_EDITOR": b":",
    b"GIT_GRAFT_FILE": b"/dev/null/none",
    b"GIT_LITERAL_PATHSPECS": b"1",
    b"GIT_NO_REPLACE_OBJECTS": b"1",
    b"GIT_OPTIONAL_LOCKS": b"0",
    b"GIT_TERMINAL_PROMPT": b"0",
    b"LC_ALL": b"C",
    b"SSH_ASKPASS": b"false",
    b"SSH_ASKPASS_REQUIRE": b"force",
}
# Before git 2.42 this setting outranks GIT_NO_REPLACE_OBJECTS.
_NO_REPLACE = ("-c", "core.useReplaceRefs=false")
_SIGPIPE, _SIGTERM = 13, 15
_CHUNK = 1 << 16


class Call:
    """A git process. `code`, `stdout` and `stderr` are set once it has been waited for."""

    def __init__(self, folder: str, args: tuple[str, ...], input: bytes) -> None:
        self.code = -1
        self.stdout = self.stderr = b""
        self._folder = folder
        self._args = args
        self._pid = 0
        self._unsent = memoryview(input)
        self._streams: dict[int, int] = {}
        self._received: dict[int, list[bytes]] = {1: [], 2: []}

    def wait(self) -> "Call":
        wait_all(self)
        return self

    def output(self, ok: tuple[int, ...] = (0,)) -> bytes:
        """Wait and give stdout, refusing any exit code but those in `ok`."""
        if self.wait().code in ok:
            return self.stdout
        from shlex import quote

        from hpp.errors import refuse

        said = " ".join(self.stderr.decode(errors="replace").split()) or f"exit code {self.code}"
        message = f"git {self._subcommand()} failed: {said}"
        raise refuse("git-failed", message, f"git -C {quote(self._folder)} status")

    def stop(self) -> None:
        """For another thread than the one that waits. Git cleans up on this signal."""
        if pid := self._pid:
            os.kill(pid, _SIGTERM)

    def _subcommand(self) -> str:
        pairs = zip(("", *self._args), self._args, strict=False)
        return next((arg for before, arg in pairs if before != "-c" and arg[:1] != "-"), "")

    def _spawn(self, env: dict[bytes, bytes], files: dict[int, int]) -> None:
        theirs = {}
        try:
            for stream in (0, 1, 2):
                if stream not in files:
                    read, write = os.pipe()
                    ours, theirs[stream] = (write, read) if stream == 0 else (read, write)
                    self._streams[ours] = stream
                    os.set_blocking(ours, False)
            self._pid = os.posix_spawnp(
                "git",
                ["git", "-C", self._folder, *_NO_REPLACE, *self._args],
                env,
                file_actions=[(os.POSIX_SPAWN_DUP2, fd, to) for to, fd in (theirs | files).items()],
                setsigdef=[_SIGPIPE],
            )
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            from hpp.errors import refuse

            fix = "install git 2.38 or newer"
            raise refuse("git-missing", "git is not on PATH", fix) from None
        finally:
            for fd in theirs.values():
                os.close(fd)
        if 0 not in files:
            self._transfer(next(iter(self._streams)))

    def _transfer(self, fd: int) -> bool:
        """Move one chunk through a pipe that is ready. False when that closed the pipe."""
        if stream := self._streams[fd]:
            self._received[stream].append(chunk := os.read(fd, _CHUNK))
            more = bool(chunk)
        else:
            try:
                self._unsent = self._unsent[os.write(fd, self._unsent[:_CHUNK]) :]
                more = bool(self._unsent)
            except BlockingIOError:
                more = True
            except BrokenPipeError:
                more = False
        if not more:
            del self._streams[fd]
            os.close(fd)
        return more

    def _finish(self) -> None:
        while self._streams:
            os.close(self._streams.popitem()[0])
        if self._pid:
            try:
                self.code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
            finally:
                self._pid = 0
            self.stdout = b"".join(self._received.pop(1))
            self.stderr = b"".join(self._received.pop(2))

    # A call that an exception left behind must leak neither its pipes nor a zombie.
    __del__ = _finish


def start(
    where: Worktree | str,
    *args: str,
    input: bytes = b"",
    env: dict[str, str] | None = None,
    files: dict[int, int] | None = None,
) -> Call:
    """Start git and return at once. `files` gives open files to use as its stream 0 or 1."""
    environment = dict(os.environb)
    for name in _CLEARED:
        environment.pop(name, None)
    environment |= _FORCED
    environment |= {os.fsencode(name): os.fsencode(value) for name, value in (env or {}).items()}
    call = Call(where.top if isinstance(where, Worktree) else os.fspath(where), args, input)
    call._spawn(environment, files or {})
    return call


def wait_all(*calls: Call) -> None:
    """Serve several calls at once, so that none stalls on a full pipe."""
    owners = {fd: call for call in calls for fd in call._streams}
    poller = select.poll()
    for fd, call in owners.items():
        poller.register(fd, select.POLLIN if call._streams[fd] else select.POLLOUT)
    while owners:
        for fd, _ in poller.poll():
            if not owners[fd]._transfer(fd):
                poller.unregister(fd)
                del owners[fd]
    for call in calls:
        call._finish()


def git(
    where: Worktree | str,
    *args: str,
    input: bytes = b"",
    env: dict[str, str] | None = None,
    ok: tuple[int, ...] = (0,),
) -> bytes:
    return start(where, *args, input=input, env=env).output(ok)


def git_text(
    where: Worktree | str,
    *args: str,
    input: bytes = b"",
    env: dict[str, str] | None = None,
    ok: tuple[int, ...] = (0,),
) -> str:
    return os.fsdecode(git(where, *args, input=input, env=env, ok=ok).strip())


def records(output: bytes) -> list[bytes]:
    """The records that a `-z` option ends with NUL."""
    return output.split(b"\0")[:-1]


def quoted(path: bytes) -> bytes:
    """A path in git's C-style quotes, for the inputs that have no `-z`."""
    return b'"%s"' % path.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
