name: web-chat
description: Hand a task to a model in a web chat, and take its evidence back
include: handoff

steps:
  - id: link
    prompt: |
      This one is for the person at the keyboard: share the conversation, and give only its link.
