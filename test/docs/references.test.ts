import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { catalogue } from "../../src/model/errors.ts";
import { repository } from "../e2e/project.ts";
import { pages } from "./pages.ts";

const pageOf = (name) => pages.find((page) => page.name === name);
const linksOf = (page) => Array.from(page.prose.matchAll(/\]\((?!https?:)([^)]+)\)/g), (match: any) => match[1]);
const anchorsOf = (page) =>
  Array.from(page.prose.matchAll(/^#+ (.*)$/gm), (match: any) =>
    match[1]
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link leads to a file, and to a heading in it", () => {
  const broken = pages.flatMap((page) =>
    linksOf(page)
      .filter((link) => {
        const [file, anchor] = link.split("#");
        const target = file ? path.join(path.dirname(page.name), file) : page.name;
        if (!fs.existsSync(path.join(repository, target))) return true;
        return anchor && !anchorsOf(pageOf(target)).includes(anchor);
      })
      .map((link) => `${page.name}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("the README lists every page", () => {
  expect(linksOf(pageOf("README.md"))).toEqual(expect.arrayContaining(pages.slice(1).map(({ name }) => name)));
});

test("the errors page has each code of the catalogue, with its status", () => {
  const rows = pageOf("docs/errors.md")!.prose.matchAll(/^\| `(\w+)` \| `([A-Z_]+)` \|/gm);
  expect(Object.fromEntries(Array.from(rows, ([, code, status]) => [code, status.toLowerCase()]))).toEqual(catalogue);
});
