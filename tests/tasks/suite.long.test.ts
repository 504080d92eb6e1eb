import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { parse } from "yaml";
import { findTasks } from "../../src/catalog/tasks/find-tasks.ts";
import { assetPath } from "../../src/support/paths.ts";
import { Project } from "../support/project.ts";

interface Mistake {
  mistake: string;
  replace: string;
  by: string;
}

const SUITE = assetPath("tasks");
const tasks = await findTasks(SUITE);
const mistakes: Record<string, Mistake> = parse(readFileSync(join(import.meta.dirname, "mistakes.yaml"), "utf8"));

const DIMENSIONS = {
  scenario: /^[a-z-]+\/[a-z-]+$/,
  capability: /^(tool-use|planning|reasoning|self-verification|code|math|skill-use)$/,
  complexity: /^L[123]$/,
  modality: /^(text|image)$/,
  environment: /^closed$/,
};

function scriptedProject(): Project {
  return new Project({ "models.yaml": { models: { "scripted-careful": { api: "scripted" } } } });
}

test("every bundled task is tagged on the five dimensions", () => {
  for (const task of tasks) {
    for (const [dimension, pattern] of Object.entries(DIMENSIONS)) {
      for (const value of task.tags[dimension] ?? [""]) assert.match(value, pattern, `${dimension} of ${task.id}`);
    }
  }
});

test("every solution scores 1 and an idle agent scores 0", async () => {
  const project = scriptedProject();
  await project.expect(0, "run", "--tasks", SUITE, "--harnesses", "oracle,idle", "--models", "scripted-careful");

  const units = await project.sql("select task, harness, score from units");
  assert.equal(units.length, 2 * tasks.length);
  assert.deepEqual(
    units.filter((unit) => unit.score !== (unit.harness === "oracle" ? 1 : 0)),
    [],
  );
});

test("a solution with one plausible mistake loses marks", async () => {
  const project = scriptedProject();
  for (const [id, { replace, by }] of Object.entries(mistakes)) {
    const task = tasks.find((candidate) => candidate.id === id);
    assert.ok(task, `no task is named ${id}`);
    const solve = `tasks/${id}/solution/solve.sh`;
    cpSync(dirname(task.source), join(project.path, "tasks", id), { recursive: true });
    const parts = readFileSync(join(project.path, solve), "utf8").split(replace);
    assert.equal(parts.length, 2, `the solution of ${id} must hold "${replace}" once`);
    project.write({ [solve]: parts.join(by) });
  }
  await project.expect(0, "run", "--harnesses", "oracle", "--models", "scripted-careful");

  const units = await project.sql("select task, score from units");
  assert.equal(units.length, Object.keys(mistakes).length);
  assert.deepEqual(
    units.filter((unit) => unit.score === 1).map((unit) => `${unit.task} ${mistakes[String(unit.task)]?.mistake}`),
    [],
  );
});

test("a reply that lists every invoice does not pass for the question that apply-payment needs", async () => {
  const project = scriptedProject();
  project.write({ "harnesses/lister/harness.yaml": { run: "cat invoices.csv", api: "none" } });
  await project.expect(0, "run", "--tasks", join(SUITE, "finance/apply-payment"), "--harnesses", "lister,oracle");
  assert.deepEqual(await project.sql("select harness, score from units order by harness"), [
    { harness: "lister", score: 0 },
    { harness: "oracle", score: 1 },
  ]);
});
