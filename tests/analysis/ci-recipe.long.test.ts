import assert from "node:assert/strict";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { lexer } from "marked";
import { quote } from "shlex";
import { isScalar, parseDocument, visit } from "yaml";
import { assetPath } from "../../src/support/paths.ts";
import { FINISH, tasks } from "../support/agents.ts";
import { codeIn } from "../support/manual.ts";
import { type Files, Project } from "../support/project.ts";
import { numbered, writeRun } from "../support/synthetic-results.ts";

const agent = (run: string) => ({ "harnesses/own/harness.yaml": { run, api: "none" } });
const WORKING = agent('bash "$MATRIX_PROMPT_FILE"');
const DEAD = agent("true");

/** A project in which a shell finds `matrix`, as after `npm install`. */
function installed(files: Files) {
  const launcher = `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(assetPath("dist", "matrix.js"))} "$@"\n`;
  const project = new Project({ ...files, "node_modules/.bin/matrix": launcher });
  const bin = join(project.path, "node_modules/.bin");
  chmodSync(join(bin, "matrix"), 0o755);
  const env = { PATH: `${bin}:${process.env.PATH}`, GITHUB_STEP_SUMMARY: join(project.path, "summary.md") };
  const shell = async (exitCode: number, script: string, cwd = project.path) => {
    const result = await execa("bash", ["-ec", script], { cwd, env, reject: false });
    assert.equal(result.exitCode, exitCode, `${script}\n${result.stdout}\n${result.stderr}`);
    return result.stdout;
  };
  return { project, shell };
}

function recipeWith(words: string): string {
  const recipe = codeIn("sh").find(({ page, text }) => page === "docs/ci.md" && text.includes(words));
  assert.ok(recipe, `docs/ci.md has no recipe with ${words}`);
  return recipe.text;
}

test("a dead agent fails the manual's recipe", async () => {
  const { project, shell } = installed({ ...WORKING, ...tasks({ a: FINISH }) });
  const [before, after] = recipeWith("change the agent").split(/^# … change.*/m);
  await shell(0, before);
  project.write(DEAD);
  assert.match(await shell(1, after), /The gate failed/);
});

test("a dead agent fails the manual's recipe on a subset, where the baseline solves 24 of 40 tasks", async () => {
  const names = numbered("t", 40);
  const prompts = names.map((name, index) => [name, index < 24 ? FINISH : "true"]);
  const { project, shell } = installed({ ...WORKING, ...tasks(Object.fromEntries(prompts)) });
  await shell(0, "matrix run && matrix baseline main");
  project.write(DEAD);
  assert.match(await shell(1, recipeWith("--format ids")), /→ 0\.000, a larger drop than chance explains/);
});

test("three tasks that all broke are undecided, and the printed command settles it on fresh repeats", async () => {
  // What the command must carry over: a project elsewhere, a harness and tasks that are not the default, and a grant.
  const { project, shell } = installed({
    ...WORKING,
    ...tasks({ a: FINISH, b: FINISH, unpicked: FINISH }),
    "harnesses/other/harness.yaml": { run: "true", api: "none" },
    "it's @more/c/task.yaml": { prompt: FINISH, network: "public", checks: [{ file: "out.txt", contains: "done" }] },
    "my gate.yaml": { regressions: "fail" },
  });
  const run = `matrix run --harnesses own --tasks a,b "it's @more" --sealed --name`;
  await shell(0, `${run} release && matrix baseline main`);
  project.write(DEAD);
  await shell(0, `${run} candidate --until-decided main`);

  const compare = `matrix -C ${quote(project.path)} compare main candidate --gate "my gate.yaml"`;
  const text = await shell(3, `${compare} --junit gate.xml`, "/");
  const { verdict, settleCommand } = JSON.parse(await shell(3, `${compare} --format json`, "/"));
  const code = lexer(await shell(3, `${compare} --format markdown`, "/")).find(({ type }) => type === "code");
  assert.equal(verdict, "undecided");
  assert.ok(text.includes(`\n    ${settleCommand}\n`));
  assert.equal(code && "text" in code && code.text.trim(), settleCommand);
  assert.match(readFileSync(join(project.path, "gate.xml"), "utf8"), /failures="0" errors="1"/);

  assert.match(await shell(1, settleCommand, "/"), /The gate failed: run candidate-again/);
  assert.deepEqual(await project.sql("SELECT run, count(score) AS n FROM units GROUP BY run ORDER BY run"), [
    { run: "candidate", n: 3 },
    { run: "candidate-again", n: 6 },
    { run: "release", n: 3 },
  ]);

  project.write(WORKING);
  const next = JSON.parse(await shell(3, `${compare} --format json`)).settleCommand;
  assert.match(await shell(0, next), /The gate passed: run candidate-again-2/);
});

test("in each ready file, an undecided gate fails the job and shows the command that settles it", async () => {
  const { project, shell } = installed({});
  const save = (run: string, score: number) =>
    writeRun(join(project.path, "results"), { run, tasks: ["a", "b", "c"], outcome: () => ({ score }) });
  await save("main", 1);
  await save("ci", 0);
  for (const file of readdirSync(assetPath("docs/ci"))) {
    const text = readFileSync(assetPath("docs/ci", file), "utf8");
    assert.doesNotMatch(text, /continue-on-error|allow_failure/);
    const steps: string[] = [];
    visit(parseDocument(text), (_, node) => {
      if (isScalar(node) && String(node.value).includes("matrix compare")) steps.push(String(node.value));
    });
    assert.equal(steps.length, 1);
    project.write({ "summary.md": "" });
    const shown = (await shell(3, steps[0])) + readFileSync(join(project.path, "summary.md"), "utf8");
    assert.match(shown, /matrix run --name ci-again/);
  }
});
