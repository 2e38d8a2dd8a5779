"""The files of the project that `hpp demo` works on."""

CART = """\
def total(prices):
    return sum(prices)
"""

CART_TESTS = """\
import unittest

from cart import total


class Totals(unittest.TestCase):
    def test_prices_add_up(self):
        self.assertEqual(total([250, 750]), 1000)
"""

DISCOUNT_TESTS = """\
import unittest

from cart import discounted


class Discounts(unittest.TestCase):
    def test_ten_percent_off(self):
        self.assertEqual(discounted([250, 750], 10), 900)
"""

WRONG_DISCOUNT = """

def discounted(prices, percent):
    return total(prices) - percent
"""

DISCOUNT = """

def discounted(prices, percent):
    return total(prices) * (100 - percent) // 100
"""

SPEC = """\
- [ ] tax: Add 20% tax to a total
- [ ] receipt: Print a receipt with tax
  - after: tax
"""

# The maker forgets the tests of its first item until the checker asks for them.
MAKER = """\
import sys
from pathlib import Path

prompt = sys.stdin.read()
if "item: tax" in prompt:
    name, call, result = "tax", "with_tax(1000)", 1200
    code = "def with_tax(cents):\\n    return cents * 120 // 100\\n"
else:
    name, call, result = "receipt", "receipt(1000)", "To pay: 1200"
    code = "from tax import with_tax\\n\\n\\ndef receipt(cents):\\n"
    code += "    return f'To pay: {with_tax(cents)}'\\n"
Path(f"{name}.py").write_text(code)
if name != "tax" or "has no test" in prompt:
    Path(f"test_{name}.py").write_text(
        f"import unittest\\n\\nimport {name}\\n\\n\\nclass Test(unittest.TestCase):\\n"
        f"    def test_it(self):\\n        self.assertEqual({name}.{call}, {result!r})\\n"
    )
print("Done.")
"""

CHECKER = """\
import json
import sys

tested = "+++ b/test_" in sys.stdin.read()
findings = [] if tested else [{"severity": "high", "claim": "the new code has no test"}]
print(json.dumps({"verdict": "pass" if tested else "fail", "findings": findings}))
"""

AGENTS = """
[agents.scripted-maker]
run = ["python", "agents/maker.py"]
model = "claude-opus-4-1"
roles = ["maker"]
scripted = true

[agents.scripted-checker]
run = ["python", "agents/checker.py"]
model = "gpt-5"
roles = ["checker"]
scripted = true
"""
