import os
from pathlib import Path

AGENT_HOSTS = ("claude-code", "codex", "gemini")
HOOK_FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}


def picture(top):
    """Every file, link and folder, with its mode and bytes. Of .git, only the hooks."""
    found = {}
    for path in Path(top).rglob("*"):
        name = str(path.relative_to(top))
        if not name.startswith(".git/") or name.startswith(".git/hooks"):
            content = path.read_bytes() if path.is_file() else None
            found[name] = (
                path.lstat().st_mode,
                os.readlink(path) if path.is_symlink() else content,
            )
    return found


def install(shop, host="claude-code", *flags, env=None):
    return shop.ok("install", "--host", host, *flags, "--apply", env=env)


def uninstall(shop, host="claude-code", *flags):
    return shop.ok("uninstall", "--host", host, *flags, "--apply")


def doctor(shop, env=None):
    return {each["check"]: each for each in shop.hpp("doctor", "--json", env=env).json["checks"]}
