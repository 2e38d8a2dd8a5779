"""No sequence of commands and edits reaches a state whose gates do not hold.

The model beside hpp knows nothing of trees or digests: it remembers which file contents were
tested, judged and signed.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from hpp import app
from tests.shop import MAKER, Shop

CONTENTS = ("a = 1\n", "a = 2\n", "BROKEN\n", None)
MODELS = {"gpt-5": True, "gemini": True, "sonnet": False}


class Loop(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.shop = Shop.create(self.folder).start("A", "--accept", "first", model=MAKER)
        self.project = app.Project(self.shop.top)
        self.content, self.spec, self.verified = None, "first", False
        self.tested, self.signed, self.verdicts = set(), set(), {}

    def teardown(self):
        self.project.close()
        shutil.rmtree(self.folder)

    def attempt(self, function, *args, **options):
        with contextlib.suppress(app.Refusal):
            return function(self.project, *args, **options)

    def expected(self):
        if self.verified:
            return "verified"
        if self.content not in self.tested or self.content in (None, "BROKEN\n"):
            return "active"
        said = [v for (content, _), v in self.verdicts.items() if content == self.content]
        if any(verdict == "fail" for verdict, _ in said) or ("pass", self.spec) not in said:
            return "evidenced"
        return "approved" if (self.content, self.spec) in self.signed else "checked"

    @initialize(steps=st.integers(0, 4))
    def begin_part_of_the_way(self, steps):
        ahead = [lambda: self.edit(CONTENTS[0]), self.run_checks, self.pass_it, self.approve]
        for step in ahead[:steps]:
            step()

    @rule(content=st.sampled_from(CONTENTS))
    def edit(self, content):
        self.content = content
        (self.shop.top / "a.py").unlink(missing_ok=True)
        if content:
            self.shop.write("a.py", content)

    @rule(spec=st.sampled_from(["first", "second"]))
    def reword(self, spec):
        if self.attempt(app.edit_work, "A", accept=[spec]):
            self.spec = spec

    @rule()
    def run_checks(self):
        if self.attempt(app.run_evidence, "A"):
            self.tested.add(self.content)

    @rule(model=st.sampled_from(sorted(MODELS)), verdict=st.sampled_from(["pass", "fail"]))
    def judge(self, model, verdict):
        ready = self.expected() != "active" or verdict == "fail"
        recorded = self.attempt(app.review, "A", verdict, model=model)
        assert bool(recorded) == (MODELS[model] and ready and not self.verified)
        if recorded:
            self.verdicts[self.content, model] = verdict, self.spec

    @rule()
    def pass_it(self):
        self.judge("gpt-5", "pass")

    @rule()
    def approve(self):
        signed = self.attempt(app.approve, ["A"], key=str(self.shop.key))
        assert bool(signed) == (self.expected() in ("checked", "approved"))
        if signed:
            self.signed.add((self.content, self.spec))

    @rule(commit=st.booleans())
    def verify(self, commit):
        if commit:
            self.shop.commit()
        allowed = self.expected() == "approved" and not self.shop.git("status", "--short")
        assert bool(self.attempt(app.verify, "A")) == (allowed or self.verified)
        self.verified |= allowed

    @rule()
    def lose_the_index(self):
        (self.shop.top / ".git/hpp/index.sqlite").unlink()

    @invariant()
    def state_is_what_the_gates_allow(self):
        assert app.item_status(self.project, "A")["state"] == self.expected()

    @invariant()
    def index_equals_a_replay(self):
        with self.project.log.read() as index:
            assert list(index.contents()) == list(self.project.log.replayed().contents())


def test_states_hold_and_the_index_equals_a_replay():
    run_state_machine_as_test(Loop, settings=settings(max_examples=15, stateful_step_count=12))


@pytest.mark.slow
def test_the_same_at_length():
    run_state_machine_as_test(Loop, settings=settings(max_examples=150, stateful_step_count=30))
