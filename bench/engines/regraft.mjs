// The built daemon with its default settings, called over TCP with a token. Its steps are in a plugin in the folder.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { createClient } from "../../dist/client/index.js";
import { startProcess } from "../processes.mjs";
import { nameOf } from "../work.mjs";
import { connectStartRun } from "./regraft-grpc.mjs";
import { inputOf, writeProject } from "./regraft-project.mjs";

const command = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export default {
  peer: false,
  packages: [],
  prepare: writeProject,
  async start(dir) {
    const flags = ["--dir", dir, "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"];
    const daemon = startProcess(process.execPath, [command, "serve", ...flags]);
    const { grpc: address } = JSON.parse(await daemon.line(/"msg":"ready"/));
    const token = fs.readFileSync(path.join(dir, ".regraft/admin.token"), "utf8").trim();
    const lean = connectStartRun(address, token);
    let client;
    return {
      pid: daemon.pid,
      /** The whole API, for the workloads that only Regraft has. */
      client: () => (client ??= createClient({ address, token })),
      run: (shape, input) => lean.run(nameOf(shape), inputOf(shape, input)),
      async stop() {
        lean.close();
        await client?.close();
        await daemon.kill();
      },
    };
  },
};
