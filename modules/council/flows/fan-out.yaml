name: fan-out
description: Every seat answers once, alone, and a judge compares the answers
include: council
panel: balanced

steps:
  - {id: positions, rounds: 1, revise: ""}
