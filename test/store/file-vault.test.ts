import fs from "node:fs";
import path from "node:path";
import { expect, it } from "vitest";
import { createFileVault } from "../../src/store/file-vault.ts";
import { modeOf, scratchFolder } from "./scratch.ts";

const refusal = (code: string, message = "") =>
  expect.objectContaining({ code, message: expect.stringContaining(message) });

function credential(content: string | Uint8Array): () => string {
  const folder = scratchFolder();
  fs.writeFileSync(path.join(folder, "KEY"), content);
  return () => createFileVault({ env: { CREDENTIALS_DIRECTORY: folder } }).get("KEY");
}

it("prefers a file to a credential, and a credential to a variable", async () => {
  const credentials = scratchFolder();
  for (const name of ["A", "B"]) fs.writeFileSync(path.join(credentials, name), "from systemd");
  const variables = Object.fromEntries(["A", "B", "C"].map((name) => [`REGRAFT_SECRET_${name}`, "from the shell"]));
  const vault = createFileVault({
    folder: path.join(scratchFolder(), "secrets"),
    env: { ...variables, CREDENTIALS_DIRECTORY: credentials },
  });
  await vault.set("A", "from a file");
  expect(vault.list().map(({ name, origin }) => [name, origin, vault.get(name)])).toEqual([
    ["A", "file", "from a file"],
    ["B", "credential", "from systemd"],
    ["C", "environment", "from the shell"],
  ]);
  await vault.remove("A");
  expect(vault.get("A")).toBe("from systemd");
  await expect(vault.remove("C")).rejects.toEqual(refusal("unknown_secret", "REGRAFT_SECRET_C"));
});

it.each(["plain value", "ends in LF\n", "ends in CR\r", "ends in CRLF\r\n", " näive\0😀 "])(
  "keeps %j exactly, in a private file",
  async (value) => {
    const folder = path.join(scratchFolder(), "secrets");
    await createFileVault({ folder, env: {} }).set("KEY", "an earlier value");
    await createFileVault({ folder, env: {} }).set("KEY", value);
    expect(createFileVault({ folder, env: {} }).get("KEY")).toBe(value);
    expect([fs.readdirSync(folder), modeOf(folder), modeOf(path.join(folder, "KEY"))]).toEqual([["KEY"], 0o700, 0o600]);
  },
);

it.each([
  ["password\n", "password"],
  ["password\r\n", "password"],
  ["password\n\n", "password\n"],
  ["\ufeffpassword", "password"],
])("reads the credential %j as %j", (content, value) => {
  expect(credential(content)()).toBe(value);
});

it("refuses a credential that is too short or is not UTF-8", () => {
  expect(credential("1234567\n")).toThrow(refusal("invalid_request", "8 characters"));
  expect(credential(Buffer.from("\ufeffpassword", "utf16le"))).toThrow(refusal("invalid_request", "UTF-8"));
});

it("keeps secrets in memory when it has no folder", async () => {
  const vault = createFileVault({ env: {} });
  expect(() => vault.get("constructor")).toThrow(refusal("unknown_secret", "regraft secrets set constructor"));
  await expect(vault.set("KEY", "short")).rejects.toEqual(refusal("invalid_request"));
  await vault.set("__proto__", "long enough");
  expect(vault.get("__proto__")).toBe("long enough");
  await vault.remove("__proto__");
  await expect(vault.remove("__proto__")).rejects.toEqual(refusal("unknown_secret"));
});

it.each(["../beside", "", ".", "a/b", "KEY\n", "a\0", "x".repeat(300)])("never takes %j for a name", async (name) => {
  const base = scratchFolder();
  fs.writeFileSync(path.join(base, "beside"), "not a secret");
  const vault = createFileVault({ folder: path.join(base, "secrets"), env: {} });
  await expect(vault.set(name, "long enough")).rejects.toEqual(refusal("invalid_request"));
  await expect(vault.remove(name)).rejects.toEqual(refusal("unknown_secret"));
  expect(() => vault.get(name)).toThrow(refusal("unknown_secret"));
  expect(fs.readdirSync(base)).toEqual(["beside"]);
});
