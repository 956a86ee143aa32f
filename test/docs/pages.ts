import fs from "node:fs";
import path from "node:path";
import { repository } from "../e2e/project.ts";

const fence = /^```(\w*)\n(.*?)^```$/gms;

function readPage(name: string) {
  const text = fs.readFileSync(path.join(repository, name), "utf8");
  const blocks = Array.from(text.matchAll(fence), ([, language, body]) => ({ language, body }));
  const named = blocks.flatMap(({ language, body }) => {
    const file = language === "sh" ? undefined : /^(?:#|\/\/) ([\w./-]+\.\w+)\n/.exec(body)?.[1];
    return file ? [[file, body]] : [];
  });
  return {
    name,
    prose: text.replaceAll(fence, ""),
    /** The blocks that begin with a comment naming their path. */
    files: Object.fromEntries(named) as Record<string, string>,
    commands: blocks.filter(({ language }) => language === "sh").map(({ body }) => body),
  };
}

const docs = fs.readdirSync(path.join(repository, "docs")).filter((name) => name.endsWith(".md"));

export const pages = ["README.md", ...docs.map((name) => `docs/${name}`)].map(readPage);
