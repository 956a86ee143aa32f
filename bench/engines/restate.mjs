// The Restate server with one partition, and its service in a process of its own. Each step is a ctx.run.
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import net from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Pool } from "undici";
import { startProcess } from "../processes.mjs";

const binary = `@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`;
const serviceFile = fileURLToPath(new URL("restate-service.mjs", import.meta.url));
const handlers = { chain: "/bench/chain", "fan-out": "/bench/fanOut" };

async function freeAddresses(count) {
  const servers = Array.from({ length: count }, () => net.createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const addresses = servers.map((server) => `127.0.0.1:${server.address().port}`);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return addresses;
}

const configuration = (dir, [node, admin, ingress]) => `
base-dir = ${JSON.stringify(path.join(dir, "data"))}
default-num-partitions = 1
disable-telemetry = true
log-filter = "error,octocrab=off"
listen-mode = "tcp"
bind-address = "${node}"
advertised-address = "http://${node}"
admin.bind-address = "${admin}"
ingress.bind-address = "${ingress}"
`;

/** undici's lowest level, over kept-alive connections: no stream and no header parsing for a call. */
function post(pool, route, body) {
  return new Promise((resolve, reject) => {
    const chunks = [];
    let status;
    const headers = ["content-type", "application/json"];
    pool.dispatch(
      { method: "POST", path: route, headers, body: JSON.stringify(body) },
      {
        onConnect() {},
        onHeaders: (code) => Boolean((status = code)),
        onData: (chunk) => Boolean(chunks.push(chunk)),
        onError: reject,
        onComplete() {
          const text = Buffer.concat(chunks).toString();
          if (status < 300) resolve(text);
          else reject(new Error(`${route} answered ${status}: ${text}`));
        },
      },
    );
  });
}

/** The server says nothing when it is ready, so its first calls are repeated until they work. */
async function eventually(call) {
  for (const deadline = Date.now() + 30_000; ; await sleep(5)) {
    try {
      return await call();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export default {
  peer: true,
  node: { least: 22, why: "Restate's SDK hangs on Node 20" },
  callsOut: "Restate's server asks GitHub for its latest release at every start",
  packages: ["@restatedev/restate-server", "@restatedev/restate-sdk"],
  async start(dir) {
    const addresses = await freeAddresses(3);
    const file = path.join(dir, "restate.toml");
    fs.writeFileSync(file, configuration(dir, addresses));
    const server = startProcess(createRequire(import.meta.url).resolve(binary), ["--no-logo", "--config-file", file]);
    const service = startProcess(process.execPath, [serviceFile], {
      env: { ...process.env, RESTATE_LOGGING: "ERROR" },
    });
    const [admin, ingress] = addresses.slice(1).map((address) => new Pool(`http://${address}`, { headersTimeout: 0 }));

    const uri = `http://127.0.0.1:${await service.line(/^\d+$/)}`;
    await Promise.race([server.ended, eventually(() => post(admin, "/deployments", { uri }))]);
    let answered = false;
    return {
      async run({ kind, size }, input) {
        const call = () => post(ingress, handlers[kind], { size, input });
        const text = await (answered ? call() : eventually(call));
        answered = true;
        return JSON.parse(text);
      },
      stop: () => Promise.all([admin.destroy(), ingress.destroy(), server.kill(), service.kill()]),
    };
  },
};
