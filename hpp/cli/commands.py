"""Each command's module, its summary, and whether `hpp --help` gives it a line of its own.

The module has a function `define_NAME(parser)`, and is imported only when the command runs.
"""

COMMANDS = {
    "status": ("status", "Show where each item stands, and why", True),
    "resume": ("status", "Say what to do next after an interruption, as JSON", True),
    "work": ("work", "Add, import, change and list work items", True),
    "start": ("start", "Claim an item for a lane", True),
    "evidence": ("evidence", "Run the declared checks and record what they show", True),
    "review": ("review", "Show a change to a checker, or record the verdict", True),
    "approve": ("approve", "Sign checked work, as a person", True),
    "verify": ("approve", "Close an item whose approved bytes are a commit", True),
    "lane": ("lane", "See the board, checkpoint, message, merge and close lanes", True),
    "init": ("init", "Set hpp up in a repository", True),
    "demo": ("demo", "Watch the whole loop in a scratch repository", True),
    "benchmark": ("benchmark", "Prove that every guard of this installation works", True),
    "doctor": ("doctor", "Check the installation and the repository", True),
    "attest": ("attest", "Write out and check signed approvals", False),
    "config": ("init", "Put a changed hpp.toml in force", False),
    "policy": ("policy", "Judge a shell command before it runs", False),
    "hook": ("hook", "Answer an agent host's hook", False),
    "install": ("install", "Wire hpp into an agent host, git or CI", False),
    "uninstall": ("install", "Take that wiring out again", False),
    "module": ("module", "List, make, check and package modules", False),
    "health": ("health", "Probe the declared services", False),
    "eval": ("benchmark", "Run a suite of your own several times", False),
    "context": ("instruments", "Fit blocks of context into a budget", False),
    "findings": ("instruments", "Check a review's findings", False),
    "cite": ("instruments", "Check a text's citations", False),
    "retrieval": ("instruments", "Score a retriever", False),
    "decide": ("instruments", "Check and score advisory decisions", False),
    "graph": ("maps", "Draw the work, agents, evidence or code", False),
    "map": ("maps", "Map lanes, monitors, agents or context", False),
    "event": ("event", "List, check, repair and annotate the log", False),
}
