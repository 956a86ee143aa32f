import { definePlugin, type RecoveryCase, type RecoveryDecision, type ToolContext } from "regraft";

const delimiters = [",", ";", "\t", "|"];

function parseTable(text: string, { config }: ToolContext): Record<string, string>[] {
  const delimiter = typeof config.delimiter === "string" ? config.delimiter : ",";
  const lines = text.split(/\r?\n/).filter((line) => line.trim() !== "");
  const [heads = [], ...rows] = lines.map((line) => line.split(delimiter).map((cell) => cell.trim()));
  if (heads.length < 2 || rows.some((row) => row.length !== heads.length)) {
    const message = `splitting at ${JSON.stringify(delimiter)} does not give even columns`;
    throw Object.assign(new Error(message), { code: "wrong_delimiter" });
  }
  return rows.map((row) => Object.fromEntries(heads.map((head, column) => [head, row[column] ?? ""])));
}

function tryNextDelimiter({ error, round }: RecoveryCase): RecoveryDecision {
  const delimiter = delimiters[round];
  if (error.code !== "wrong_delimiter" || delimiter === undefined) {
    return { strategy: "fail_fast", reason: "no other delimiter can help" };
  }
  const reason = `trying ${JSON.stringify(delimiter)} as the delimiter`;
  return { strategy: "replace_node", reason, replacement: { config: { delimiter } } };
}

export default definePlugin({
  name: "table",
  tools: {
    "parse-table": {
      description: "Turns delimited text with a header line, and no quoting, into a list of maps.",
      input: { type: "string" },
      run: parseTable,
    },
  },
  recovery: {
    "next-delimiter": { description: "Gives parse-table the next of the usual delimiters.", decide: tryNextDelimiter },
  },
});
