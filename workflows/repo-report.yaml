# regraft run repo-report
# regraft run repo-report --var path=../another-repository
description: Reports on a git repository's size, history, hot spots and repeated code
variables:
  path: . # relative to the project folder
  commits: 2000 # how far back to look
output: "{{.report}}"
steps:
  - id: files
    tool: git-files
    input: { path: "{{.vars.path}}" }
  - id: history
    tool: git-history
    input: { path: "{{.vars.path}}", limit: "{{.vars.commits}}" }

  # These three tools have `cpu: true`, so each gets a thread, and starts as soon as its own input is there.
  - id: sizes
    tool: count-lines
    depends_on: files
  - id: repeats
    tool: find-repeats
    depends_on: files
  - id: changes
    tool: study-changes
    depends_on: [files, history]
    input: { files: "{{.files.files}}", commits: "{{.history}}" }

  # With several dependencies and no `input`, a tool gets their outputs in a map by id.
  - id: report
    tool: write-report
    depends_on: [files, sizes, repeats, changes]
