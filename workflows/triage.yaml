# It needs a model: see docs/models.md.
# regraft run triage
# regraft run triage --input-json '{"number": 7, "title": "Dark mode", "body": "Please add one."}'
description: Has a model label an issue and draft a reply, and records them once a person agrees
input_schema:
  type: object
  required: [number, title, body]
  default: { number: 1, title: Export stops at 1000 rows, body: The CSV has 1000 of my 1400 rows since Tuesday. }
  properties:
    number: { type: integer }
    title: { type: string }
    body: { type: string }
budget: { tokens: 20000 }
output: "{{ status.record == 'completed' ? 'Recorded in triaged.jsonl' : 'Left as it was' }}"
steps:
  # The profile is plugins/triager.agent.yaml. It has no tools, so the most that an issue's text can do is sway the draft.
  - id: assess
    agent_type: triager
    output_schema:
      type: object
      required: [label, urgent, reply]
      additionalProperties: false
      properties:
        label: { enum: [bug, feature, question] }
        urgent: { type: boolean }
        reply: { type: string }

  # The run can wait here across restarts, and the model is not asked again. For a real tracker, use the http tool.
  - id: record
    tool: file
    depends_on: assess
    input:
      append: triaged.jsonl
      content: "{{ {'issue': input.number, 'triage': steps.assess} }}\n"
    interrupt:
      message: "Label #{{.input.number}} as {{.assess.label}}, and reply: {{.assess.reply}}"
      timeout: 3d
