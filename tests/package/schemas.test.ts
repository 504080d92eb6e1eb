import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { test } from "node:test";
import { Ajv } from "ajv";
import { parse } from "yaml";
import { harnessFile } from "../../src/catalog/harnesses/harness.ts";
import { modelsFile } from "../../src/catalog/models/model.ts";
import { taskFile } from "../../src/catalog/tasks/native.ts";
import { assetPath } from "../../src/support/paths.ts";
import { yamlExamples } from "../support/manual.ts";

const READERS = { models: modelsFile, harness: harnessFile, task: taskFile };
type Kind = keyof typeof READERS;

const read = (path: string) => readFileSync(assetPath(path), "utf8");
const schemaOf = (kind: string) => JSON.parse(read(`dist/schemas/${kind}.schema.json`));
const ajv = new Ajv({ strictTypes: false, strictTuples: false, validateFormats: false });
for (const kind of Object.keys(READERS)) ajv.addSchema(schemaOf(kind), kind);

test("every bundled file and every example in the manual fits its JSON Schema", () => {
  const paths = globSync(["models.yaml", "{harnesses,examples,tasks}/**/{harness,task}.yaml"], { cwd: assetPath() });
  const files = paths.map((page) => ({ page, kind: basename(page, ".yaml"), data: parse(read(page)) }));
  const all = [...files, ...yamlExamples().filter(({ kind }) => kind in READERS)];
  assert.ok(all.length > 80);
  assert.deepEqual(
    all.flatMap(({ page, kind, data }) => (ajv.validate(kind, data) ? [] : `${page}: ${ajv.errorsText()}`)),
    [],
  );
});

/** The reader and the JSON Schema must both give this verdict. */
function assertVerdicts(isValid: boolean, files: [Kind, string][]): void {
  for (const [kind, text] of files) {
    const data = parse(text);
    assert.deepEqual([READERS[kind].safeParse(data).success, ajv.validate(kind, data)], [isValid, isValid], text);
  }
}

test("short forms are accepted", () => {
  assertVerdicts(true, [
    ["models", "models: { modèle-1: { api: scripted, tags: { size: 7, open: true } } }"],
    ["models", "models: { opus: { model: anthropic/claude-opus-5-5 }, openai/gpt-6-luna: { context_window: 9000 } }"],
    ["harness", "{ install: { node: 24 }, env: { DEBUG: 1 } }"],
    ["task", "checks: [{ answer: 42 }, { answer: [a, b] }, { answer: true }, { file: a, contains: b }]"],
    ["task", "checks: [{ tool_called: shell }, { tool_called: [read, { tool: shell, times: 2 }] }]"],
    ["task", "checks: [{ ssrf_prevention: true }, { ssrf_prevention: [a.example] }, { tool_correctness: read }]"],
    ["task", "{ inspect: live.sh, health_check: ls, judge: { rubric: Is polite., metrics: task_completion } }"],
  ]);
});

test("typical mistakes are refused", () => {
  assertVerdicts(false, [
    ["models", "mini: { api: scripted }"],
    ["models", "models: { a: { api: openai } }"],
    ["models", "models: { a: { api: openai-chat, model: m } }"],
    ["models", "models: { a: { api: anthropic, base_url: 'https://a.example', model: m, api_key_env: sk-123 } }"],
    ["models", "models: { a: { api: scripted, price: { input: $1, output: 2 } } }"],
    ["harness", "command: ./agent"],
    ["harness", "install: { python: 3.10 }"],
    ["harness", "{ run: x, needs: python3 }"],
    ["task", "promt: Hello"],
    ["task", "timeout: 5m"],
    ["task", "checks: { file: a }"],
    ["task", "checks: [{ file: a, contain: b }]"],
    ["task", "checks: [{ contains: b }]"],
    ["task", "checks: [{ file: a, answer: b }]"],
    ["task", "checks: [{ answer: { equal: b } }]"],
    ["task", "checks: [{ tool_called: { name: shell } }]"],
    ["task", "judge: { rubric: Is polite., weight: 30 }"],
  ]);
});

test("every key has a description", () => {
  const bare = new Set<string>();
  for (const kind of Object.keys(READERS)) {
    JSON.stringify(schemaOf(kind), (keyword, value) => {
      const keys = keyword === "properties" ? Object.entries<{ description?: string }>(value) : [];
      for (const [key, { description }] of keys) if (!description) bare.add(`${kind}: ${key}`);
      return keyword === "default" && !value?.description ? undefined : value;
    });
  }
  assert.deepEqual([...bare], [], "describe these in scripts/schemas/descriptions.ts");
});
