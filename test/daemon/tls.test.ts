import { createPrivateKey } from "node:crypto";
import { once } from "node:events";
import https from "node:https";
import net from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { loadConfig } from "../../src/daemon/config.ts";
import { checkExposure } from "../../src/daemon/exposure.ts";
import { loadCertificate } from "../../src/daemon/tls.ts";
import { createProject } from "../e2e/project.ts";
import { selfSigned } from "./certificates.ts";

const settings = "tls_cert: cert.pem\ntls_key: key.pem\n";
const [first, second] = [selfSigned(), selfSigned()];

const secured = ({ cert, key } = first) =>
  createProject({
    "regraft.yaml": settings,
    "cert.pem": cert,
    "key.pem": key,
    "workflows/w.json": { output: "{{.a}}", steps: [{ id: "a", tool: "echo", input: "hello" }] },
  });

async function call(options) {
  const client = createClient(options);
  onTestFinished(() => client.close());
  return client.admin.getStatus({}).then(
    () => "answered",
    (error) => error.message,
  );
}

async function health({ http }, ca) {
  const [response] = await once(https.get(`https://${http}/healthz`, { ca, agent: false }), "response");
  return response.resume().statusCode;
}

test("both ports speak TLS, a wrong client is told what to change, and an unfinished handshake holds up no stop", async () => {
  const project = secured();
  const daemon = await project.serve();
  const { grpc: address, token } = daemon;
  expect(await health(daemon, first.cert)).toBe(200);
  const run = await project.cli(["run", "w", "--server", address, "--tls-ca", "cert.pem"], {
    env: { REGRAFT_TOKEN: token },
  });
  expect([run.code, run.stdout]).toEqual([0, "hello\n"]);
  expect(run.stderr).not.toContain("Warning");

  expect(await call({ address, ca: first.cert })).toContain("token");
  expect(await call({ address, token, tls: true })).toContain("its certificate is not trusted");
  expect(await call({ address, token, ca: second.cert })).toContain("its certificate is not trusted");
  expect(await call({ address, token })).toContain("connect with TLS");
  expect(await call({ address: daemon.http, token, ca: first.cert })).toContain("is it the HTTP port?");
  expect(() => createClient({ address, ca: "cert.pem" })).toThrow("holds no PEM certificate");

  for (const port of [daemon.grpc, daemon.http].map((each) => Number(each.split(":")[1]))) {
    const silent = net.connect(port, "127.0.0.1").on("error", () => {});
    onTestFinished(() => void silent.destroy());
    await once(silent, "connect");
  }
  expect(await daemon.kill("SIGTERM")).toMatchObject({ code: 0, stderr: "" });
});

test("a reload takes up a new certificate, but not half of one, and clients check its address and dates", async () => {
  const project = secured();
  const daemon = await project.serve();
  const { grpc: address, token } = daemon;
  project.write("cert.pem", second.cert);
  daemon.child.kill("SIGHUP");
  await daemon.prints(/the old configuration stays: tls_key: \S+ is not the key of/);
  expect(await call({ address, token, ca: first.cert })).toBe("answered");

  let reloads = 0;
  async function renew({ cert, key }) {
    project.write("cert.pem", cert);
    project.write("key.pem", key);
    daemon.child.kill("SIGHUP");
    await daemon.prints(new RegExp(`("reloaded".*){${++reloads}}`, "s"));
    return call({ address, token, ca: cert });
  }
  expect(await renew(second)).toBe("answered");
  expect(await health(daemon, second.cert)).toBe(200);
  expect(await renew(selfSigned({ ip: "127.0.0.2" }))).toMatch(/was refused.*127\.0\.0\.1 is not in the cert/);
  expect(await renew(selfSigned({ days: -1 }))).toContain("certificate has expired");
  expect(daemon.text()).toContain("the certificate expired at");
});

test("TLS to a plain port says so", async () => {
  const { grpc, token } = await createProject().serve();
  expect(await call({ address: grpc, token, tls: true })).toContain("it does not speak TLS");
});

const locked = createPrivateKey(first.key).export({
  type: "pkcs8",
  format: "pem",
  cipher: "aes-128-cbc",
  passphrase: "word",
});

test.each([
  ["swapped files", { cert: first.key, key: first.cert }, "swapped"],
  ["another certificate's key", { cert: first.cert, key: second.key }, "is not the key of"],
  ["a chain in the wrong order", { cert: second.cert + first.cert, key: first.key }, "first in a chain"],
  ["an empty key", { cert: first.cert, key: "" }, "holds no PEM private key"],
  ["a key with a passphrase", { cert: first.cert, key: locked.toString() }, "needs a passphrase"],
  ["a certificate cut short", { cert: first.cert.slice(0, 200), key: first.key }, "is damaged"],
])("%s: the refusal names the cause", (_, files, cause) => {
  const { dir } = secured(files);
  expect(() => loadCertificate(loadConfig({ dir }, {}).tls!)).toThrow(cause);
});

test("files with a BOM and CRLF work, half a setting does not, and TLS allows any address", () => {
  const saved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const { dir } = secured({ cert: saved(first.cert), key: saved(first.key) });
  const config = loadConfig({ dir, grpc: "0.0.0.0:1" }, {});
  expect(loadCertificate(config.tls!).validTo.getTime()).toBeGreaterThan(Date.now());
  expect(checkExposure(config)).toEqual([]);
  expect(() => loadCertificate({ ...config.tls!, key: `${dir}/none` })).toThrow("tls_key cannot be read");
  expect(() => loadConfig({ dir: createProject().dir, tlsCert: "a" }, {})).toThrow("tls_cert is set without tls_key");
});
