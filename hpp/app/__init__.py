"""The Python API: one function per use case, each taking a `Project`.

Results are JSON values. Bad input and gates that do not hold raise `Refusal`.
Names load on first use, because the commands that run most often cannot afford them all.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.app.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        import importlib
        import os

        # `from hpp.app import rules` asks here before it imports the module.
        if name.startswith("__") or os.path.exists(f"{os.path.dirname(__file__)}/{name}.py"):
            raise AttributeError(name)
        return getattr(importlib.import_module("hpp.app.api"), name)
