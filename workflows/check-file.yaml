description: One round of wait-for-file, which says whether the file is there and pauses if it is not
input_schema:
  type: object
  required: [path]
  properties:
    path: { type: string }
    pause: { type: string, default: 0s }
output: "{{ steps.look.exit_code == 0 }}"
steps:
  - id: look
    tool: exec
    input: { command: [test, -e, "{{.input.path}}"], ok_exit_codes: [0, 1] }

  # A sleep is durable: it holds no slot, and outlives a restart.
  - id: pause
    tool: sleep
    depends_on: look
    when: steps.look.exit_code != 0
    input: "{{.input.pause}}"
