name: three-vendors
description: Claude Code summarises, Codex critiques, and Gemini gives the verdict

state:
  topic: string
  summary: string
  critique: string

steps:
  - id: summarise
    provider: claude-code
    writes: summary
    prompt: |
      Summarise this in one paragraph. You may read the repository.

      {{topic}}

  - id: critique
    provider: codex
    writes: critique
    prompt: |
      Name the most important thing that this summary gets wrong or leaves out.

      The topic: {{topic}}
      The summary: {{summary}}

  - id: verdict
    provider: gemini
    output: verdict
    prompt: |
      Does the summary stand in the face of the critique?

      The topic: {{topic}}
      The summary: {{summary}}
      The critique: {{critique}}

gates:
  agreed:
    distinct: [summarise, critique, verdict]
    approve: verdict
