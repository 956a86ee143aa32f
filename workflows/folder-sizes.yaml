# regraft run folder-sizes
# regraft run folder-sizes --var folder=docs --var suffix=.md
description: Measures the files in a folder, each as an item of its own
variables: { folder: workflows, suffix: .yaml }
output: "{{.describe}}"
steps:
  - id: list
    tool: file
    input: { list: "{{.vars.folder}}" }

  # One node for each entry. `when` drops the entries that it is false for.
  - id: pick
    tool: echo
    depends_on: list
    for_each: "{{.list}}"
    when: item.type == "file" && item.name.endsWith(vars.suffix)
    input: "{{.item.path}}"

  # One node for each item that `pick` gave, with retries of its own.
  - id: read
    tool: file
    depends_on: pick
    items_from: [pick]
    input: { read: "{{.item}}" }
    retry_policy: { max_attempts: 2 }

  # `paired.pick` is the path that this item's text came from.
  - id: describe
    tool: echo
    depends_on: read
    items_from: [read]
    input: { file: "{{ paired.pick }}", characters: "{{ size(item) }}" }
