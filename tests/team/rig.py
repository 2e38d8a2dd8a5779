"""A bare remote with clones around it, and ways for its connections to go wrong."""

import os
import signal
import socket
import subprocess
from contextlib import suppress

from tests.shop import Shop, wait_for

REF = "refs/hpp/team"


class Team:
    """`first` began the log."""

    def __init__(self, first, enable=True):
        self.first, self.folder = first, first.top.parent
        self.remote = first.at(self.folder / "remote.git")
        first.git("clone", "-q", "--bare", ".", self.remote.top)
        first.git("remote", "add", "origin", self.remote.top)
        first.git("fetch", "-q")
        if enable:
            first.ok("team", "enable")

    @classmethod
    def create(cls, folder, **options):
        return cls(Shop.create(folder, **options))

    def clone(self, name, *options, join=True, url=None):
        self.first.git("clone", "-q", *options, url or self.remote.top.as_uri(), self.folder / name)
        shop = self.first.at(self.folder / name)
        if join:
            shop.ok("team", "join")
        return shop

    def tip(self):
        return self.remote.git("rev-parse", REF)

    def hook(self, name, script):
        path = self.remote.top / "hooks" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def before_each(self, service, shop, script):
        """Run a script whenever the clone connects, to fetch (upload) or to push (receive)."""
        path = self.folder / f"{shop.top.name}-{service}"
        path.write_text(f'#!/bin/sh\n({script}) >&2 </dev/null || exit\ngit {service}-pack "$1"\n')
        path.chmod(0o755)
        shop.git("config", f"remote.origin.{service}pack", path)

    def lose_every_first_race(self, shop):
        """The ref moves before every other push. Returns the file that counts those."""
        mark, count = self.folder / f"{shop.top.name}-lost", self.folder / "races"
        move = f"git update-ref {REF} $(git commit-tree -p {REF} -m rival {REF}^{{tree}})"
        lose = f'touch {mark}; echo >> {count}; cd "$1"; {move}'
        self.before_each("receive", shop, f"if [ -e {mark} ]; then rm {mark}; else {lose}; fi")
        return count

    def commit_files(self, files):
        """Add to the ref by hand, as someone who can push could."""
        editor = self.clone(f"editor-{os.urandom(4).hex()}", join=False)
        editor.git("fetch", "-q", "origin", REF)
        editor.git("checkout", "-q", "FETCH_HEAD")
        for path, change in files.items():
            editor.write(path, change(editor.read(path)))
        editor.commit()
        editor.git("push", "-q", "origin", f"HEAD:{REF}")


class Daemon:
    """`git daemon` on loopback, serving a folder."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url, self._folder = f"git://127.0.0.1:{self.port}/remote.git", folder
        self.start()

    def start(self):
        options = ["--listen=127.0.0.1", f"--port={self.port}", "--reuseaddr", "--export-all"]
        self._process = subprocess.Popen(
            ["git", "daemon", *options, "--enable=receive-pack", f"--base-path={self._folder}"],
            start_new_session=True,
            stderr=subprocess.DEVNULL,
        )
        wait_for(self._listens)

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    def close(self):
        """With the connections that it is serving."""
        os.killpg(self._process.pid, signal.SIGTERM)
        self._process.wait()
        wait_for(lambda: not self._listens())


def notes(shop):
    return [each["data"]["text"] for each in shop.events() if each["type"] == "note"]


def head(shop):
    return shop.ok("team", "sync")["head_sha256"]
