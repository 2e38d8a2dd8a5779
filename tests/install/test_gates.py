"""The pre-push hook and the CI jobs, run against real remotes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.install.wiring import doctor, install, picture, uninstall
from tests.shop import Shop

THEIR_HOOKS = {
    "none": None,
    "shell": '#!/usr/bin/env bash\n{ basename "$0"; echo "$1"; cat; } > ../seen; exit 0',
    "python": f"#!{sys.executable}\nimport sys\n"
    "open('../seen', 'w').write(f'pre-push\\n{sys.argv[1]}\\n{sys.stdin.read()}')\n",
}


@pytest.fixture
def pushed(shop):
    shop.git("init", "-q", "--bare", "../origin.git")
    shop.git("remote", "add", "origin", str(shop.top.parent / "origin.git"))
    shop.git("push", "-q", "origin", "main")
    return shop


def push(shop, ref):
    return subprocess.run(["git", "push", "origin", ref], cwd=shop.top, capture_output=True)


@pytest.mark.parametrize("kind", [*THEIR_HOOKS, "link"])
def test_the_gate_refuses_unsigned_work_and_the_users_hook_still_runs(pushed, kind):
    shop, hook = pushed, pushed.top / ".git/hooks/pre-push"
    if script := THEIR_HOOKS.get(kind, THEIR_HOOKS["python"]):
        real = shop.top.parent / "hook" if kind == "link" else hook
        real.write_text(script)
        real.chmod(0o755)
        if kind == "link":
            hook.symlink_to(real)
    before = picture(shop.top / ".git/hooks")
    install(shop, "git")
    assert install(shop, "git")["changes"] == []
    shop.start().write("shop/a.py", "a = 1\n")
    head = shop.commit()
    assert b"uncovered: shop/a.py" in push(shop, "main").stdout
    assert push(shop, "main:feature").returncode == 0
    if script:
        line = f"refs/heads/main {head} refs/heads/feature {'0' * 40}"
        assert shop.read("../seen") == f"pre-push\norigin\n{line}\n"
    else:
        shop.advance("verified")
        assert push(shop, "main").returncode == 0
    uninstall(shop, "git")
    assert picture(shop.top / ".git/hooks") == before


def test_doctor_tries_the_gate_and_not_the_users_hook(shop):
    shop.write(".git/hooks/pre-push", "#!/bin/sh\ntouch ran\n")
    (shop.top / ".git/hooks/pre-push").chmod(0o755)
    install(shop, "git")
    assert doctor(shop)["git hook"]["status"] == "ok"
    assert not (shop.top / "ran").exists()
    (shop.top / ".git/hooks/pre-push").chmod(0o644)
    assert doctor(shop)["git hook"]["fix"].startswith("chmod +x")


def test_hooks_go_where_git_looks_unless_that_is_shared(shop, home):
    shop.git("config", "core.hooksPath", str(home / "hooks"))
    assert shop.refused("install", "--host", "git", "--apply") == ["shared-hooks"]
    shop.git("config", "core.hooksPath", ".githooks")
    install(shop, "git")
    assert os.access(shop.top / ".githooks/pre-push", os.X_OK)


@pytest.mark.parametrize(
    "source",
    [
        "hpp-harness",
        "http://a.invalid/h.whl",
        "git+https://token@a.invalid/h",
        "absent.whl",
        "${{ a }}",
    ],
)
def test_a_source_that_is_unsafe_or_out_of_reach_is_refused(shop, source):
    assert shop.refused("install", "--host", "github", "--source", source) == ["bad-source"]


@pytest.mark.parametrize(
    ("theirs", "stage", "when"),
    [
        ("", "test", "$CI_MERGE_REQUEST_TARGET"),
        ("stages: [.pre, build]\na: {script: b}\n", "build", "$CI_COMMIT_BRANCH"),
        ("a: {script: b, only: [merge_requests]}\n", "test", "$CI_MERGE_REQUEST_TARGET"),
    ],
)
def test_the_gitlab_job_joins_the_pipeline_that_the_project_has(shop, theirs, stage, when):
    shop.write(".gitlab-ci.yml", theirs)
    install(shop, "gitlab")
    assert install(shop, "gitlab")["changes"] == []
    job = yaml.safe_load(shop.read(".gitlab-ci.yml"))["hpp-attested"]
    assert (job["stage"], job["rules"][0]["if"].startswith(when)) == (stage, True)


def test_the_github_job_checks_out_only_the_target(shop):
    install(shop, "github", "--source", "git+https://example.invalid/hpp@v1")
    workflow = yaml.safe_load(shop.read(".github/workflows/hpp.yml"))
    job = workflow["jobs"]["attested"]
    assert list(workflow[True]) == ["pull_request_target", "merge_group"]
    assert [step["with"]["ref"] for step in job["steps"] if "uses" in step] == ["main"]
    assert job["env"]["HPP_SOURCE"] == "git+https://example.invalid/hpp@v1"
    assert not any("${{" in step.get("run", "") for step in job["steps"])


@pytest.mark.slow
def test_the_workflows_pass_actionlint(shop, outer_environment):
    if not (actionlint := shutil.which("actionlint", path=outer_environment["PATH"])):
        pytest.skip("actionlint is not on PATH")
    install(shop, "github")
    own = Path(__file__).parents[2] / ".github/workflows/ci.yml"
    done = subprocess.run([actionlint, own, ".github/workflows/hpp.yml"], cwd=shop.top)
    assert done.returncode == 0


def run_job(host, origin, head, folder, environment):
    """The job's own script lines, in a checkout like the one that its runner makes."""
    subprocess.run(["git", "clone", "-q", "--no-local", origin, folder / "job"], check=True)
    job, extra = Shop(folder / "job", ""), folder / "path"
    extra.touch()
    if host == "github":
        found = yaml.safe_load(job.read(".github/workflows/hpp.yml"))["jobs"]["attested"]
        scripts = [step["run"] for step in found["steps"] if "run" in step]
        env = found["env"] | {"HEAD_SHA": head, "RUNNER_TEMP": str(folder)}
        env |= {"GITHUB_PATH": str(extra), "GITHUB_STEP_SUMMARY": str(folder / "summary")}
    else:
        scripts = yaml.safe_load(job.read(".gitlab-ci.yml"))["hpp-attested"]["script"]
        job.git("checkout", "-q", head)
        env = {"CI_COMMIT_SHA": head, "TMPDIR": str(folder)}
    for script in scripts:
        env["PATH"] = ":".join([*extra.read_text().split(), environment["PATH"]])
        # The controls have tests of their own, and all of them would take a minute more.
        quick = script.replace("benchmark -k 3", "benchmark -k 3 --only policy")
        done = subprocess.run(
            ["bash", "-ec", quick],
            cwd=job.top,
            env=environment | env,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            break
    return done


@pytest.mark.slow
@pytest.mark.parametrize("host", ["github", "gitlab"])
def test_a_job_passes_signed_work_and_a_request_cannot_weaken_it(
    pushed, host, tmp_path, outer_environment
):
    shop, root = pushed, Path(__file__).parents[2]
    build = ["uv", "build", "--quiet", "--wheel", "-o", shop.top / "vendor", root]
    subprocess.run(build, env=outer_environment, check=True)
    (shop.top / "vendor/.gitignore").unlink(missing_ok=True)
    wheel = f"vendor/{next((shop.top / 'vendor').glob('*.whl')).name}"
    install(shop, host, "--source", wheel)
    shop.commit()
    shop.git("push", "-q", "origin", "main")
    shop.git("switch", "-qc", "request")
    shop.start().advance("verified")
    shop.ok("attest", "push")
    signed = shop.git("rev-parse", "HEAD")
    for path in (wheel, "hpp/__init__.py", "venv.py", "pip.py", "hpp.toml"):
        shop.write(path, "")
    weakened = shop.commit()
    shop.git("push", "-q", "origin", "request")
    for head, code, said in ((signed, 0, "valid"), (weakened, 2, "uncovered: venv.py")):
        (folder := tmp_path / head).mkdir()
        done = run_job(host, tmp_path / "origin.git", head, folder, outer_environment)
        assert (done.returncode, said in done.stdout) == (code, True), done


def test_the_hook_leads_from_committed_wiring_to_a_push_that_passes(pushed):
    pushed.follow(pushed.ok("install", "--host", "claude-code,git", "--apply")["next"])
    pushed.start().advance("verified")
    refused = subprocess.run(["git", "push", "origin", "main"], cwd=pushed.top, capture_output=True)
    assert refused.returncode
    pushed.follow(refused.stdout.decode().rpartition("next: ")[2].strip())
    pushed.ok("evidence", "run")
    pushed.approve("--review")
    pushed.git("push", "origin", "main")


def test_an_install_says_that_it_joins_the_work_under_way(shop):
    assert "under way" not in shop.hpp("install", "--host", "claude-code").out
    shop.start()
    assert "A is under way" in shop.hpp("install", "--host", "claude-code").out
    assert "A is under way" in shop.hpp("install", "--host", "claude-code", "--apply").out
    assert "under way" not in shop.hpp("install", "--host", "git", "--apply").out


def test_a_damaged_log_does_not_keep_the_hooks_in(shop):
    shop.ok("install", "--host", "claude-code", "--apply")
    shop.log.write_text("not an event\n")
    assert shop.refused("status") == ["log-damaged"]
    shop.ok("uninstall", "--host", "claude-code", "--apply")
    assert not (shop.top / ".claude").exists()
