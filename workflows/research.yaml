# It needs a model: see docs/models.md.
# regraft run research --input "What survives a crash?" --var model=local/small --var fallback=local/large
# If the budget runs out, the notes so far stand: regraft runs resume RUN --budget-tokens 400000
description: Answers a question from a folder of pages, with an agent for each page
input_schema: { type: string, default: What survives a crash? }
# A blank model is the default one.
variables: { folder: docs, model: null, fallback: null }
budget: { tokens: 200000 }
max_parallel: 8
output: "{{.answer}}"
steps:
  - id: list
    tool: file
    input: { list: "{{.vars.folder}}" }

  - id: read
    tool: file
    depends_on: list
    for_each: "{{.list}}"
    when: item.type == "file" && item.name.endsWith(".md")
    input: { read: "{{.item.path}}" }

  # Each call sets its worst case aside first, so the agents cannot overspend together. A page whose model fails goes
  # to the fallback alone.
  - id: notes
    agent_type: researcher
    items_from: [read]
    input: { question: "{{.input}}", page: "{{ paired.list.path }}", text: "{{.item}}" }
    config: { model: "{{.vars.model}}", max_output_tokens: 1000, model_attempts: 2 }
    recovery_policy:
      replacement: { config: { model: "{{.vars.fallback}}" } }

  - id: answer
    agent_type: llm
    depends_on: notes
    input: "From these notes alone, and naming the pages, answer: {{.input}}\n\n{{ steps.notes.join('\\n') }}"
    config: { model: "{{.vars.model}}" }
    recovery_policy:
      replacement: { config: { model: "{{.vars.fallback}}" } }
