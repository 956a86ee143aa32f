# A vote counts once for each token name, so each approver needs a token, and the daemon must be running:
#   regraft tokens create security --scope interrupts:answer      (and likewise operations and product)
#   regraft run release-approval --var version=2.1.0 --detach
#   regraft interrupts
#   REGRAFT_TOKEN=… regraft approve <interrupt> --server 127.0.0.1:7420
description: Holds a release until two of three approvers agree
variables: { version: 1.0.0 }
output: "{{.record}}"
steps:
  - id: release
    tool: echo # put the real deployment here
    input: "Released {{.vars.version}}"
    interrupt:
      message: "Release {{.vars.version}}?"
      approvers: [security, operations, product]
      quorum: 2
      reject_quorum: 2
      timeout: 2d

  # Only `run_if: always` gets past a rejection.
  - id: record
    tool: echo
    depends_on: release
    run_if: always
    input:
      result: "{{ coalesce(steps.release, 'Not released') }}"
      by: "{{ approvals.release.by }}"
