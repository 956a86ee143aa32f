// Agents against a mock provider, which runs in the load generator's process.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { peakMemory } from "./processes.mjs";
import { median, timed, timings } from "./stats.mjs";
import { upTo } from "./work.mjs";

const usage = { prompt_tokens: 20, completion_tokens: 5 };

/** Starts the mock, and the daemon on a project with one workflow, `agent`, whose `llm` step has `config`. */
async function startAgents(trial, { config, concurrency, answer }) {
  const { LLMock } = await import("@copilotkit/aimock");
  const mock = new LLMock({ host: "127.0.0.1", port: 0, logLevel: "silent" });
  const response = async ({ messages }) => ({ ...(await answer(messages)), usage });
  const url = `${await mock.addFixture({ match: {}, response }).start()}/v1`;
  const providers = { mock: { type: "openai-compatible", base_url: url, concurrency } };
  trial.write("regraft.yaml", { providers, default_model: "mock/small" });
  trial.write("workflows/agent.json", { output: "{{.a}}", steps: [{ id: "a", agent_type: "llm", config }] });
  const session = await trial.start();
  const { runs } = session.client();
  async function run(prompt) {
    const reply = await runs.startRun({ workflow: "agent", inputJson: JSON.stringify(prompt), wait: true });
    assert.equal(reply.run.output?.kind.value, `re: ${prompt}`, reply.run.error?.message);
  }
  return { url, run, pid: session.pid };
}

const callOf = (id) => ({ toolCalls: [{ id, name: "echo", arguments: "{}" }] });
const finalOf = (messages) => ({ content: `re: ${messages[0].content}` });

/** Each agent makes one tool call and then answers. No first turn is answered until all of them are open. */
function manyAgents(size, slowness) {
  return {
    shapes: [],
    async measure(trial) {
      let [open, allOpen] = [0];
      const together = new Promise((resolve) => (allOpen = resolve));
      async function answer(messages) {
        if (messages.length === 1 && ++open === size) allOpen();
        await together.then(() => sleep(slowness));
        return messages.length === 1 ? callOf("call") : finalOf(messages);
      }
      const { run, pid } = await startAgents(trial, { config: { tools: ["echo"] }, concurrency: size, answer });
      const ms = await trial.measured(() => timed(() => Promise.all(upTo(size).map((n) => run(`task ${n}`)))));
      return { ms, ...(process.platform === "linux" && { "MiB at peak": peakMemory(pid) }) };
    },
  };
}

/** An agent that answers in one turn, beside the same request made with `fetch`. */
function agentTurn(count) {
  return {
    shapes: [],
    async measure(trial) {
      const { url, run } = await startAgents(trial, { config: {}, concurrency: 1, answer: finalOf });
      async function direct(content) {
        const body = JSON.stringify({ model: "small", stream: true, messages: [{ role: "user", content }] });
        const headers = { "content-type": "application/json" };
        const response = await fetch(`${url}/chat/completions`, { method: "POST", headers, body });
        assert.match(await response.text(), new RegExp(`re: ${content}`));
      }
      async function round() {
        const own = median(await timings(count, (n) => run(`task ${n}`)));
        const bare = median(await timings(count, (n) => direct(`task ${n}`)));
        return { "ms for the run": own, "ms for a direct call": bare, "ms of overhead": own - bare };
      }
      await round();
      return trial.measured(round);
    },
  };
}

export const agentWorkloads = (scale) => [
  { name: "agents-1000", ...manyAgents(scale(1000), scale(2000)) },
  { name: "agent-turn", ...agentTurn(scale(300)) },
];
