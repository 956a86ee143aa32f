import { quoted } from "../findings.ts";
import { dictionary, list, oneOrMany, orBlank, record } from "./collections.ts";
import { choice, filledText, number, text } from "./scalars.ts";
import { readPart, refuse, type Shape } from "./shape.ts";
import { approve, jsonSchema } from "./step.ts";

const namedByFile = { message: "the name is that of the file", hint: "remove name, and rename the file if need be" };

/** What `llm` takes, in a profile or in a step's `config`. */
export const agentSettings = {
  model: orBlank(filledText),
  provider: orBlank(filledText),
  system: orBlank(text),
  tools: oneOrMany(filledText, 0),
  allowed_tools: oneOrMany(filledText, 0),
  approve,
  max_steps: number("integer", 1),
  max_cost_usd: number("number", 0),
  temperature: number("number", 0),
  max_output_tokens: number("integer", 1),
  max_result_chars: number("integer", 1),
  max_images: number("integer", 0),
  model_attempts: number("integer", 1),
  schema: jsonSchema,
  cwd: filledText,
  isolation: choice("worktree"),
  cleanup_policy: choice("preserve", "destroy_on_success", "destroy_on_completion"),
};

/** A `*.agent.yaml`. A blank limit, parent or rule would quietly mean none, so those are refused. */
export const profileFile = record(
  { description: orBlank(text), extends: filledText, ...agentSettings },
  { refused: { name: namedByFile } },
);

function textsByName(pattern: RegExp, what: string): Shape<Record<string, string>> {
  return {
    schema: { type: "object", propertyNames: { pattern: pattern.source }, additionalProperties: text.schema },
    read(value, at) {
      const entries = Object.entries(dictionary.read(value, at) ?? {}).map(([key, part]) => {
        const message = `${quoted(key)} cannot be the name of ${what}`;
        if (!pattern.test(key)) at.report({ path: [...at.path, key], onKey: true, message, hint: "" });
        return [key, readPart(text, part, key, at) ?? ""] as const;
      });
      return Object.fromEntries(entries);
    },
  };
}

const httpUrl: Shape<string> = {
  schema: { type: "string", pattern: "^https?://" },
  read(value, at) {
    const found = filledText.read(value, at);
    if (found === undefined) return undefined;
    const url = URL.parse(found);
    if (!url || !/^https?:$/.test(url.protocol)) {
      return refuse(at, "is not an HTTP address", "write it like https://example.com/mcp");
    }
    return url.username || url.password ? refuse(at, "holds a login", "send it in headers, from a secret") : found;
  },
};

const noTransport = { message: "the transport is not named", hint: "remove it: command means stdio, and url HTTP" };

/** A `*.mcp.yaml`. */
export const serverFile = record(
  {
    description: orBlank(text),
    command: oneOrMany(text, 1),
    args: orBlank(list(text, 0)),
    cwd: orBlank(filledText),
    env: orBlank(textsByName(/^[A-Za-z_]\w*$/, "a variable")),
    url: httpUrl,
    headers: orBlank(textsByName(/^[\w!#$%&'*+.^`|~-]+$/, "a header")),
  },
  {
    needs: [["command", "url"]],
    exclusive: [
      ["command", "url"],
      ["url", "args"],
      ["url", "cwd"],
      ["url", "env"],
      ["command", "headers"],
    ],
    refused: {
      name: namedByFile,
      type: noTransport,
      transport: noTransport,
      mcpServers: { message: "a file holds one server", hint: "put its command or url at the top level" },
    },
  },
);
