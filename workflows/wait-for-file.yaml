# regraft run wait-for-file --var path=done.txt      (and then make that file)
description: Waits for a file to appear, by running another workflow in a loop
variables: { path: done.txt, every: 2s }
output: "{{.vars.path}} is there"
steps:
  - id: poll
    workflow: check-file
    input: { path: "{{.vars.path}}", pause: "{{.vars.every}}" }
    # `previous` is the latest round's output. Reaching `max` first fails the step.
    repeat: { until: previous == true, max: 150 }
