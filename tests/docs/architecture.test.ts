import assert from "node:assert/strict";
import { globSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { assetPath } from "../../src/support/paths.ts";

/** A folder may import only from those before it. Files directly in src/ come before all, but for the library's entry. */
const FLOW = [
  ["page-reader"],
  ["catalog"],
  ["plan"],
  ["guest", "mcp", "acp"],
  ["sandbox"],
  ["gateway"],
  ["grade"],
  ["results"],
  ["run"],
  ["analysis"],
  ["validate", "mutate", "export", "import", "site", "clean", "init"],
  ["library"],
  ["index.ts", "cli"],
];

/** The paths inside a sandbox, which what runs there must know too. It imports nothing. */
const SHARED = "sandbox/layout.ts";

const partOf = (file: string) => file.split("/")[0];
const stageOf = (file: string) => FLOW.findIndex((parts) => parts.includes(partOf(file)));
const textOf = (file: string) => readFileSync(assetPath("src", file), "utf8");
const importsOf = (file: string) =>
  [...textOf(file).matchAll(/\b(?:from |import\s*\(?\s*)"(\.[^"]+)"/g)].map(([, path]) => join(dirname(file), path));

const files = globSync("**/*.{ts,tsx}", { cwd: assetPath("src") });

test("every folder has a place in the flow, and a line in the architecture", () => {
  const architecture = readFileSync(assetPath("docs/architecture.md"), "utf8");
  const folders = readdirSync(assetPath("src")).filter((name) => !name.includes("."));
  assert.deepEqual(
    folders.filter((name) => stageOf(name) < 0 || !architecture.includes(`\`src/${name}/\``)),
    [],
  );
});

// Cycles between files are the linter's to find.
test("a stage imports nothing from those after it or beside it", () => {
  const imports = files.flatMap((from) => importsOf(from).map((to) => ({ from, to })));
  assert.ok(imports.length > 1000);
  const backwards = imports.filter(
    ({ from, to }) => to !== SHARED && partOf(from) !== partOf(to) && stageOf(to) >= Math.max(0, stageOf(from)),
  );
  assert.deepEqual([...backwards, ...importsOf(SHARED)], []);
});

test("on the host, only the command line prints, handles signals, exits or minds the current folder", () => {
  const OWN_PROCESS = ["cli", "guest", "mcp", "acp", "page-reader"];
  const MEDDLING = /\bconsole\.\w+\(|\bprocess\.(stdout|stderr|stdin|exit|exitCode|chdir|cwd|on|once)\b/;
  assert.deepEqual(
    files.filter((file) => !OWN_PROCESS.includes(partOf(file)) && MEDDLING.test(textOf(file))),
    [],
  );
});
