"""A real repository for the tests of hpp.repo, driven with plain git."""

import subprocess
import time
from pathlib import Path

from hpp.repo.fingerprint import fingerprint_of
from hpp.repo.locate import locate
from hpp.repo.snapshot import snapshot
from hpp.repo.survey import Survey


class Sandbox:
    def __init__(self, top):
        self.top = Path(top)

    @classmethod
    def empty(cls, top, *options):
        Path(top).mkdir(parents=True, exist_ok=True)
        sandbox = cls(top)
        sandbox.git("init", "--template=", *options)
        return sandbox

    @classmethod
    def committed(cls, top, *options):
        sandbox = cls.empty(top, *options)
        sandbox.commit({"a.txt": "one\n", "src/b.txt": "two\n", ".gitignore": "*.log\n"})
        return sandbox

    @property
    def worktree(self):
        return locate(str(self.top))

    def git(self, *args, check=True):
        command = ["git", "-c", "protocol.file.allow=always", *map(str, args)]
        done = subprocess.run(command, cwd=self.top, capture_output=True, errors="replace")
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def write(self, path, text):
        (self.top / path).parent.mkdir(parents=True, exist_ok=True)
        (self.top / path).write_bytes(text.encode())

    def commit(self, files=None):
        for path, text in (files or {}).items():
            self.write(path, text)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "commit")
        return self.git("rev-parse", "HEAD")

    def linked(self, top):
        self.git("worktree", "add", top)
        return Sandbox(top)

    def submodule(self, path):
        self.git("submodule", "add", Sandbox.committed(self.top.parent / "upstream").top, path)
        self.commit()
        return Sandbox(self.top / path)

    def head_tree(self):
        return self.git("rev-parse", "HEAD^{tree}")

    def tree(self):
        return snapshot(self.worktree).tree

    def fingerprint(self):
        return fingerprint_of(Survey(self.worktree))

    def settled_fingerprint(self):
        deadline = time.monotonic() + 5
        while (mark := self.fingerprint()) is None:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return mark

    def files(self, but="hpp"):
        """Every file, those in .git too, with the time of its last change."""
        paths = (path for path in self.top.rglob("*") if not path.is_dir())
        kept = (path for path in paths if but not in path.relative_to(self.top).parts)
        return {path: path.lstat().st_ctime_ns for path in kept}
