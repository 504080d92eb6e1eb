import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "yaml";
import { assetPath } from "../../src/support/paths.ts";
import { Project } from "../support/project.ts";

const ofMinimal = (name: string) => readFileSync(assetPath("harnesses", "minimal", name), "utf8");

test("a change to the warm command alone is built again, not taken from the build cache", async () => {
  const project = new Project({
    "harnesses/warmed/package-lock.json": ofMinimal("package-lock.json"),
    "tasks/any/task.yaml": { prompt: "Reply.", checks: [{ answer: { contains: "-" } }] },
  });
  for (const word of [randomUUID(), randomUUID()]) {
    const install = { ...parse(ofMinimal("harness.yaml")).install, warm: `echo ${word} >"$MATRIX_PREFIX/word"` };
    project.write({ "harnesses/warmed/harness.yaml": { api: "none", install, run: 'cat "$MATRIX_PREFIX/word"' } });
    await project.expect(0, "run", "--name", word);
    const [{ answer }] = await project.sql(`SELECT answer FROM attempts WHERE run = '${word}'`);
    assert.equal(String(answer).trim(), word);
  }
});
