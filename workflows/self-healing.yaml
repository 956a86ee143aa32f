# regraft run self-healing
# regraft run self-healing --input-file export.csv
# regraft lessons
description: Reads a table whose delimiter is unknown, by replacing the step that fails
variables:
  sample: |
    region;orders;revenue
    north;120;3400,50
    south;98;2875,00
output: { count: "{{ size(steps.parse) }}", rows: "{{.parse}}" }
steps:
  - id: text
    tool: echo
    input: "{{ coalesce(input, vars.sample) }}"

  # The comma is wrong for the sample. The handler, in plugins/table.ts, puts a step with another delimiter in this
  # one's place. `text` does not run again, and whatever reads `parse` gets the replacement's output.
  - id: parse
    tool: parse-table
    depends_on: text
    config: { delimiter: "," }
    recovery_policy: { handler: next-delimiter, memory: workflow }
