import assert from "node:assert/strict";
import { globSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { BENCHMARKS } from "../../src/benchmarks/index.ts";
import { assetPath } from "../../src/support/paths.ts";

/** A folder may import only from those before it. */
const FLOW = [
  ["support"],
  ["catalog"],
  ["plan"],
  ["guest"],
  ["sandbox"],
  ["gateway"],
  ["grade"],
  ["results"],
  ["benchmarks"],
  ["run"],
  ["analysis"],
  ["site"],
  ["library"],
  ["index.ts", "cli"],
];

/** Any stage may import these: the paths inside a sandbox, and the lists that features are plugged into. */
const SHARED = [
  "sandbox/layout.ts",
  "gateway/protocols/protocols.ts",
  "benchmarks/index.ts",
  "grade/checks/registry.ts",
];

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

test("a stage imports nothing from those after it or beside it", () => {
  const imports = files.flatMap((from) => importsOf(from).map((to) => ({ from, to })));
  assert.ok(imports.length > 1000);
  const backwards = imports.filter(
    ({ from, to }) => !SHARED.includes(to) && partOf(from) !== partOf(to) && stageOf(to) >= stageOf(from),
  );
  assert.deepEqual(backwards, []);
});

test("no file imports itself by way of others, even for a type", () => {
  let left = new Map(files.map((file) => [file, importsOf(file)]));
  for (let before = 0; left.size !== before; ) {
    before = left.size;
    left = new Map([...left].filter(([, imports]) => imports.some((file) => left.has(file))));
  }
  assert.deepEqual([...left.keys()], []);
});

test("a benchmark is one folder and one line in the list, and no other code names it", () => {
  const folders = readdirSync(assetPath("src/benchmarks")).filter((name) => !name.includes("."));
  assert.deepEqual(BENCHMARKS.map(({ name }) => name).sort(), folders.sort());
  const named = new RegExp(`(?<![a-z])(${folders.map((name) => name.replace("-", ".?")).join("|")})(?![a-z])`, "i");
  // An agent's own protocol is that of a product which also has a task format.
  const isGeneric = (file: string) => !/^(benchmarks\/(index\.ts|.+\/)|run\/agent\/)/.test(file);
  assert.deepEqual(
    files.filter((file) => isGeneric(file) && named.test(textOf(file))),
    [],
  );
});

test("on the host, only the command line prints, handles signals, exits or minds the current folder", () => {
  const OWN_PROCESS = /^(cli|guest)\/|\/main\.ts$/;
  const MEDDLING = /\bconsole\.\w+\(|\bprocess\.(stdout|stderr|stdin|exit|exitCode|chdir|cwd|on|once)\b/;
  assert.deepEqual(
    files.filter((file) => !OWN_PROCESS.test(file) && MEDDLING.test(textOf(file))),
    [],
  );
});
