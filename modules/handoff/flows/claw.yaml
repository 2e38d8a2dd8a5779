name: claw
description: Hand a task to Feishu Claw, and take its evidence back
include: handoff

steps:
  - id: link
    schema:
      type: string
      pattern: '\Ahttps://([\w-]+\.)*(feishu\.cn|larksuite\.com|larkoffice\.com)/\S+\Z'
      description: one https link to Feishu or Lark
    prompt: |
      Give only the Feishu or Lark link of the chat, or of the document that you made.
