name: council-review
description: Every seat gives a verdict alone, and one fail is a fail
include: ../roles.yaml

state:
  material: string

panel: build-deploy
votes: verdicts
jobs: 6

steps:
  - id: verdicts
    seat: panel
    output: verdict
    quorum: majority
    families: 2
    least: 40
    prompt: |
      You sit on a council as {{seat.name}}, and are shown no other seat's answer. {{seat.brief}}

      {{material}}

gates:
  approved:
    blind: verdicts
    approve: verdicts
    present_tree: verdicts
