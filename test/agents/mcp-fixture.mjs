// An MCP server on stdio that does what the reference servers cannot be made to. It notes what it hears in heard.log.
import fs from "node:fs";
import { createInterface } from "node:readline";

const note = (line) => fs.appendFileSync("heard.log", `${line}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const say = (text, rest) => ({ content: [{ type: "text", text }], ...rest });

const tools = {
  pid: () => say(String(process.pid)),
  leak: () => say(`refused ${process.env.TOKEN}`, { isError: true }),
  hang: () => note("hanging"),
  spin() {
    note("spinning");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20_000);
  },
  die() {
    console.error("out of luck");
    process.exit(7);
  },
  grow() {
    tools.grown = () => say("new");
    send({ method: "notifications/tools/list_changed" });
    return say("grew");
  },
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: "fixture", version: "1" },
  }),
  ping: () => ({}),
  "tools/list"({ cursor = "0" } = {}) {
    const names = Object.keys(tools);
    const next = Number(cursor) + 2;
    const page = names.slice(next - 2, next).map((name) => ({ name, inputSchema: { type: "object" } }));
    return { tools: page, ...(next < names.length && { nextCursor: String(next) }) };
  },
  "tools/call": ({ name }) => tools[name](),
  "notifications/cancelled": () => note("cancelled"),
};

note(`started ${process.pid}`);
console.log("a banner, which is not protocol");
console.error(`token ${process.env.TOKEN}`);
// A careless server outstays the end of its input.
if (process.argv.includes("stay")) setTimeout(() => {}, 30_000);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = fs.existsSync("mute") ? undefined : methods[method]?.(params);
  if (result) send({ id, result });
}
