import assert from "node:assert/strict";
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import * as fc from "fast-check";
import { YamlFile } from "../../src/catalog/yaml/yaml-file.ts";
import { selectCsv } from "../../src/grade/checks/select.ts";
import { parseJson } from "../../src/support/json.ts";
import { excessOfJson } from "../../src/support/json-limits.ts";
import { unitWith } from "../gateway/support.ts";
import { markdownTask } from "../support/markdown-task.ts";
import { type Files, Project } from "../support/project.ts";

const MB = 2 ** 20;
const TASK = "prompt: Write it.\nchecks: [{ file: out.txt }]\n";
const SOUND = { "harnesses/mine/harness.yaml": "run: echo hi\n", "tasks/one/task.yaml": TASK };
const HARBOR = {
  "tasks/h/task.toml": 'environment.docker_image = "base"',
  "tasks/h/instruction.md": "Go.",
  "tasks/h/tests/test.sh": "true",
};
const ROW = '{"task_id": "a", "Question": "Why?", "Level": 1, "Final answer": "4"}';
const PLAN = ["run", "--dry-run"];

const nested = (levels: number) => "[".repeat(levels) + "]".repeat(levels);
const doubling = (next: (alias: string) => string) =>
  Array.from({ length: 40 }, (_, n) => `a${n}: &a${n} ${n ? next(`*a${n - 1}`) : "{ x: 1 }"}`).join("\n");

interface Case {
  files: () => Files;
  /** Files are lengthened to these sizes with holes, which cost nothing. */
  sizes?: Record<string, number>;
  args?: string[];
  message: RegExp;
}

const asTask = (text: () => string, message: RegExp): Case => ({
  files: () => ({ "tasks/one/task.yaml": text() }),
  message,
});
const tooLarge = (path: string, start: string, megabytes: number, others: Files = {}, args?: string[]): Case => ({
  files: () => ({ ...others, [path]: start }),
  sizes: { [path]: 1900 * MB },
  args,
  message: new RegExp(`${path.split("/").at(-1)}: is over ${megabytes} MB`),
});

const CASES: Record<string, Case> = {
  "large YAML": tooLarge("models.yaml", "", 8),
  "deep YAML": asTask(() => `${TASK}context: { a: ${nested(900_000)} }`, /task.yaml:3:\d+: is nested over 100 levels/),
  "YAML of millions of values": asTask(() => `a: [${"1,".repeat(3_000_000)}]`, /holds over 2000000 words/),
  "aliases that double": asTask(() => doubling((alias) => `[${alias}, ${alias}]`), /expand to over 32 MB/),
  "merges that double": asTask(() => doubling((alias) => `{ <<: [${alias}, ${alias}] }`), /expand to over 32 MB/),
  "a long text that is repeated": asTask(() => `a: &a ${"x".repeat(MB)}\nb: [${"*a,".repeat(99)}]`, /expand to over/),
  "an alias inside its anchor": asTask(() => `${TASK}context: &a { b: *a }`, /:3:18: .*inside its own anchor/),
  "too many aliases": asTask(() => `a: &a 1\nb: [${"*a,".repeat(10_000)}]`, /over 10000 anchors/),
  "large TOML": tooLarge("tasks/h/task.toml", "", 8, HARBOR),
  "deep TOML": {
    files: () => ({ ...HARBOR, "tasks/h/task.toml": `a = ${nested(MB)}` }),
    message: /task.toml:1:.*nest/,
  },
  "a long TOML key": {
    files: () => ({ ...HARBOR, "tasks/h/task.toml": `${"a.".repeat(3 * MB)}a = 1` }),
    message: /100 parts/,
  },
  "a large instruction": tooLarge("tasks/h/instruction.md", "Go.", 8, HARBOR),
  "a large Markdown task": tooLarge("tasks/task_a.md", markdownTask(), 8),
  "a large Dockerfile": tooLarge("tasks/one/image/Dockerfile", "FROM base\n", 8),
  "a large data set": tooLarge("tasks/metadata.jsonl", ROW, 500),
  "a deep data set": { files: () => ({ "tasks/set.json": `[${ROW}, ${nested(4 * MB)}]` }), message: /over 500 levels/ },
  "too many rows": { files: () => ({ "tasks/set.jsonl": ROW + "\n{}".repeat(4 * MB) }), message: /over 500000 tasks/ },
  "a long prompt in a row": {
    files: () => ({ "tasks/set.jsonl": ROW.replace("Why?", "x".repeat(9 * MB)) }),
    message: /its prompt: is over 8 MB/,
  },
  "a large starting file": {
    files: () => ({ "tasks/one/workspace/a": "" }),
    sizes: { "tasks/one/workspace/a": 2048 * MB },
    message: /workspace\/a: is over 2 GB/,
  },
  "a starting workspace that could not be saved": {
    files: () => Object.fromEntries([..."abc"].map((name) => [`tasks/one/workspace/${name}`, ""])),
    sizes: Object.fromEntries([..."abc"].map((name) => [`tasks/one/workspace/${name}`, 1500 * MB])),
    message: /its workspace: is over 4096 MB/,
  },
  "too many units": { files: () => ({}), args: [...PLAN, "--repeats", "2000001"], message: /at most 2000000/ },
  "a large gate": tooLarge("gate.yaml", "", 8, {}, ["compare"]),
  "a large baseline": tooLarge("baselines/main.json", "{", 500, {}, [...PLAN, "--until-decided", "main"]),
  "a deep baseline": {
    files: () => ({ "baselines/main.json": nested(8 * MB) }),
    args: [...PLAN, "--until-decided", "main"],
    message: /main.json: .*over 500 levels/,
  },
  "a large imported plan": tooLarge("other/runs/a/plan.json", "{", 500, {}, ["import", "other"]),
  "an import of millions of objects": {
    files: () => ({ "theirs.json": `[${"{},".repeat(6_000_000)}0]` }),
    args: ["import", "theirs.json"],
    message: /over 5000000 lists and objects/,
  },
};

describe("with 128 MB of heap", { concurrency: 2 }, () => {
  for (const [name, { files, sizes = {}, args = PLAN, message }] of Object.entries(CASES)) {
    test(`${name} is refused by its limit`, async () => {
      const project = new Project({ ...SOUND, ...files() });
      for (const [path, bytes] of Object.entries(sizes)) truncateSync(join(project.path, path), bytes);
      project.env = { NODE_OPTIONS: "--max-old-space-size=128" };
      assert.match((await project.expect(2, ...args)).stderr, message);
    });
  }
});

test("an answer of SQL is refused by its cells and by its text", async () => {
  const project = new Project({
    "theirs/a.json": JSON.stringify({ run: "r", model: "m", harness: "h", overall: 0.5, tasks: 1 }),
  });
  await project.expect(0, "import", "theirs");
  project.env = { NODE_OPTIONS: "--max-old-space-size=512" };
  const refusalOf = async (columns: string) =>
    (await project.expect(2, "sql", `select ${columns} from range(1e9::int)`)).stderr;
  assert.match(await refusalOf(Array(100).fill("true").join()), /over 10000000 cells/);
  assert.match(await refusalOf("repeat('x', 20000)"), /over 400 MB of text/);
});

test("a model request and a checked file are refused by their limits before they are parsed", async () => {
  await using unit = await unitWith(() => "Done.");
  for (const [body, status, message] of [
    [nested(MB), 400, /over 500 levels/],
    [" ".repeat(65 * MB), 413, /over 64 MB/],
  ] as const) {
    const reply = await fetch(`${unit.origin}/v1/chat/completions`, { method: "POST", body });
    assert.deepEqual([reply.status, message.test(await reply.text())], [status, true]);
  }
  assert.deepEqual(
    [500, 501].map((depth) => parseJson(nested(depth)) !== undefined),
    [true, false],
  );
  assert.equal(parseJson(`[${"{},".repeat(5_000_000)}0]`), undefined);
  for (const text of ["a\n".repeat(1_000_001), ",".repeat(10_000_001)]) {
    assert.match(JSON.stringify(await selectCsv(text, {})), /has over 1000000 lines or 10000000 cells/);
  }
});

test("an anchor may be used by thousands of entries, and a map may have 100,000 keys", () => {
  const entries = Array.from({ length: 100_000 }, (_, n) => `k${n}: ${n < 2000 ? "{ <<: *base }" : n}`);
  const { data } = new YamlFile("a.yaml", `base: &base { x: 1 }\n${entries.join("\n")}`);
  assert.partialDeepStrictEqual(data, { k1999: { x: 1 }, k99999: 99_999 });
});

test("the depth that is read from a JSON text is that of its value", async () => {
  const depthOf = (value: unknown): number =>
    typeof value === "object" && value ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;
  const tricky = fc.string({ unit: fc.constantFrom(...'"\\[]{}a') });
  const isExact = fc.property(tricky, fc.jsonValue(), tricky, (...value) => {
    const text = JSON.stringify(value);
    return !excessOfJson(text, depthOf(value)) && Boolean(excessOfJson(text, depthOf(value) - 1));
  });
  await fc.assert(isExact, { seed: 1 });
});
