import fs from "node:fs";
import path from "node:path";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { configFile } from "../../src/daemon/config-shape.ts";
import { fileSchemas } from "../../src/daemon/schemas/index.ts";
import { profileFile, serverFile } from "../../src/definition/shape/declared.ts";
import { nodesFile, stepsFile } from "../../src/definition/shape/files.ts";
import { pages } from "../docs/pages.ts";
import { createProject, repository } from "../e2e/project.ts";

const ajv = new Ajv({ strict: false });
const fits = Object.fromEntries(Object.entries(fileSchemas).map(([kind, schema]) => [kind, ajv.compile(schema)]));

const kinds = {
  agent: /\.agent\.ya?ml$/,
  mcp: /\.mcp\.ya?ml$/,
  config: /^regraft\.yaml$/,
  workflow: /^workflows\/.*\.(ya?ml|json)$/,
};
const kindOf = (name) => Object.keys(kinds).find((kind) => kinds[kind].test(name));

function isValid(kind, document) {
  const workflow = document.nodes === undefined ? stepsFile : nodesFile;
  const findings: unknown[] = [];
  const shape = { agent: profileFile, mcp: serverFile, config: configFile, workflow }[kind];
  shape.read(document, { path: [], report: (finding) => findings.push(finding) });
  return findings.length === 0;
}

const inRepository = ["workflows", "plugins"]
  .flatMap((folder) =>
    fs
      .readdirSync(path.join(repository, folder), { recursive: true, encoding: "utf8" })
      .map((name) => `${folder}/${name}`),
  )
  .filter(kindOf)
  .map((name) => [name, fs.readFileSync(path.join(repository, name), "utf8")]);
const examples = [...inRepository, ...pages.flatMap(({ files }) => Object.entries(files))]
  .filter(([name]) => kindOf(name))
  .map(([name, text]) => ({ name, kind: kindOf(name)!, document: parse(text, { merge: true }) }));

/** Copies of a document with one key misspelt, or one value of another type. */
function* damaged(value, rebuild = (part) => part) {
  if (typeof value !== "object" || value === null) return;
  for (const key of Object.keys(value)) {
    const put = (part) => rebuild(Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: part }));
    const { [key]: moved, ...rest } = value;
    if (!Array.isArray(value)) yield rebuild({ ...rest, [`${key}z`]: moved });
    for (const other of [null, [[]], { zz: 1 }]) yield put(other);
    yield* damaged(value[key], put);
  }
}

test("every example and every file of the docs fits its schema, as it fits the validator", () => {
  expect(new Set(examples.map(({ kind }) => kind))).toEqual(new Set(Object.keys(fileSchemas)));
  expect(examples.some(({ document }) => document.nodes)).toBe(true);
  const refused = examples.filter(({ kind, document }) => !isValid(kind, document) || !fits[kind](document));
  expect(refused.map(({ name }) => name)).toEqual([]);
});

test("the schemas and the validator agree on each of those files with one mistake in it", () => {
  const verdicts = examples.flatMap(({ kind, document }) =>
    Array.from(damaged(document), (copy) => ({ copy, schema: fits[kind](copy), validator: isValid(kind, copy) })),
  );
  expect(verdicts.filter(({ validator }) => !validator).length).toBeGreaterThan(1000);
  expect(verdicts.filter(({ schema, validator }) => schema !== validator).map((each) => JSON.stringify(each))).toEqual(
    [],
  );
});

function undescribed(schema, at) {
  if (typeof schema !== "object" || schema === null) return [];
  const { properties = {}, ...rest } = schema;
  return [
    ...Object.entries<any>(properties).flatMap(([key, part]) => [
      ...(part.description ? [] : [`${at}.${key}`]),
      ...undescribed(part, `${at}.${key}`),
    ]),
    ...Object.values(rest).flatMap((part) => undescribed(part, at)),
  ];
}

test("every key has a description in src/daemon/schemas", () => {
  expect(Object.entries(fileSchemas).flatMap(([kind, schema]) => undescribed(schema, kind))).toEqual([]);
});

test("init points editors at the schemas that the schema command prints", async () => {
  const project = createProject();
  await project.cli(["init"]);
  const settings = JSON.parse(project.read(".vscode/settings.json"));
  const wired = Object.keys(settings["yaml.schemas"]).map((file) => JSON.parse(project.read(file)));
  expect(wired).toEqual(Object.values(fileSchemas));
  const hello = project.read("workflows/hello.yaml");
  const named = path.join("workflows", /\$schema=(.*)/.exec(hello)![1]);
  expect(await project.json("schema")).toEqual(JSON.parse(project.read(named)));
  expect(fits.workflow(parse(hello))).toBe(true);

  project.write(".schemas/config.json", "{}");
  await project.cli(["schema", "--write"]);
  expect(JSON.parse(project.read(".schemas/config.json"))).toEqual(await project.json("schema", "config"));
});
