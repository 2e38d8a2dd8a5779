import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpp.policy.judge import judge
from hpp.policy.tables import by_name

MIB = 1024 * 1024
HOSTILE = {
    "over the size": "echo " + "a" * MIB,
    "over the size in bytes": "echo " + "é" * (MIB // 2),
    "substitutions": "$(" * 5000 + ")" * 5000,
    "subshells": "( " * 5000 + "a" + " )" * 5000,
    "arithmetic": "echo " + "$((" * 5000,
    "groups": "{ " * 3000 + "a" + "; }" * 3000,
    "evals": "eval " * 500 + "ls",
    "wrappers": "sudo " * 5000 + "ls",
    "words": "a " * (MIB // 2),
    "braces": "echo " + "{a,b}" * 40,
    "doubling": "a=aaaaaaaa; " + "a=$a$a; " * 60,
    "loops": "for a in {a..z}; do " * 8 + "ls" + "; done" * 8,
    "git alias loop": "git -c alias.a=b -c alias.b=a a",
}
SYNTAX = r"""
    ' " ` $( $(( ${ $' } { ) ( [[ ]] ; ;; & && | < > << <<E <<< <( \ # ! = , .. ~ * / -
    if then fi for in do done case esac function time E a=1 $a $@ {} -c -rf -- sh rm git eval f
"""
PIECES = [*SYNTAX.split(), "\n", " ", " ", " ", "\1", "\2", "\3", "\ud800"]
WORDS = """
    -c -e -m -I -S -x -- - --help -exec -delete -name ( ) ! -o ; {} ::: a=b . / % %s +x
    $a $(curl) rm run exec system( open('a' a:b HEAD
"""
ARGUMENTS = [*WORDS.split(), ""]


@pytest.mark.parametrize("name", HOSTILE)
def test_too_much_is_manual_and_quick(setting, name):
    started = time.process_time()
    assert judge(HOSTILE[name], setting).action == "MANUAL"
    assert time.process_time() - started < 2


def test_a_large_heredoc_and_a_long_chain_are_still_judged(setting):
    body = "it's a line\n" * 80_000
    assert judge(f"cat > a <<'E'\n{body}E\ngit reset --hard", setting).rule == "discard-work"
    assert judge("ls && " * 1000 + "git reset --hard", setting).rule == "discard-work"


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.text())
def test_any_text_gets_an_answer(setting, text):
    assert judge(text, setting).reason


@settings(max_examples=300)
@given(
    st.sampled_from([*by_name("programs"), *(f"git {name}" for name in by_name("git"))]),
    st.lists(st.sampled_from(ARGUMENTS), max_size=5),
)
def test_no_arguments_hide_the_next_command(setting, program, arguments):
    words = " ".join(f'"{each}"' for each in arguments)
    decision = judge(f"({program} {words}); git reset --hard", setting)
    assert decision.action != "ALLOW"


def test_a_judgement_imports_nothing_slow():
    code = """if True:
        import sys
        before = set(sys.modules)
        from hpp.policy.judge import Setting, judge
        assert judge("cd a && git status | head; rm -rf src", Setting()).action == "BLOCK"
        print(*set(sys.modules) - before)
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    slow = {"typing", "dataclasses", "msgspec", "pathlib", "subprocess", "importlib.resources"}
    assert not slow & set(done.stdout.split())
