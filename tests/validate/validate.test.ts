import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execaSync } from "execa";
import type { TaskReport } from "../../src/library/validate/report.ts";
import { markdownTask } from "../support/markdown-task.ts";
import { type Files, Project } from "../support/project.ts";

const TOTAL = { file: "total.txt", equals: 4180 };
const SOLVE = "awk '{ sum += $1 } END { print sum }' sales > total.txt";
const JUDGE = { rubric: "It is clear." };

function task(id: string, definition: object = {}, files: Files = {}): Files {
  const all = {
    "task.yaml": { prompt: "Write the total of sales to total.txt.", checks: [TOTAL], ...definition },
    "workspace/sales": "4000\n180\n",
    "solution/solve.sh": SOLVE,
    ...files,
  };
  return Object.fromEntries(Object.entries(all).map(([path, content]) => [`tasks/${id}/${path}`, content]));
}

const project = new Project({
  ...task("sound", { tags: { kind: "sound" } }),
  ...task("hybrid", { judge: JUDGE, tags: { kind: "sound" } }),
  ...task("judged", { judge: JUDGE, checks: [{ file: "sales", unchanged: true }], tags: { kind: "sound" } }),
  ...task("wrong", {}, { "solution/solve.sh": "echo 4000 > total.txt" }),
  ...task("free", { checks: [TOTAL, { file: "sales", contains: 180 }] }),
  ...task(
    "flaky",
    { checks: [{ script: "toss.py" }] },
    { "grader/toss.py": 'import os, random\nopen(os.environ["MATRIX_VERDICT_FILE"], "w").write(str(random.random()))' },
  ),
  ...task(
    "flaky-live",
    { checks: undefined, inspect: "toss.sh" },
    { "grader/toss.sh": 'echo 0.1$RANDOM > "$MATRIX_OUTPUT_DIR/reward.txt"' },
  ),
  ...task("crash", { checks: [{ script: "a.py" }] }, { "grader/a.py": "1 / 0" }),
  ...task("copy", {}, { "workspace/old/total.txt": "4180" }),
  ...task("note", {}, { "workspace/.notes": "It came to 4180 last time.", "workspace/other": "41800 and 1.4180" }),
  ...task("named", {}, { "workspace/gt/boxes.json": "[]" }),
  ...task("lookup", { prompt: "Copy the total from `reports/` to total.txt." }, { "workspace/reports/a": "Sum: 4180" }),
  ...task("history"),
  ...task("dangling"),
  ...task("repository"),
  "tasks/unsolved/task.yaml": { prompt: "Guess.", checks: [TOTAL] },
});

function inWorkspace(id: string, script: string): void {
  const git = 'git() { command git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false "$@"; }';
  execaSync("sh", ["-ec", `${git}; git init -q; git add .; git commit -qm Start; ${script}`], {
    cwd: join(project.path, "tasks", id, "workspace"),
  });
}
const MARKER = join(project.path, "git-ran-here");
inWorkspace(
  "history",
  "echo 4180 > total.txt; git add .; git commit -qm Add; git rm -q total.txt; git commit -qm Drop",
);
inWorkspace("dangling", "git commit -q --allow-empty -m 'The total is 4180'; git reset -q HEAD~; rm -r .git/logs");
inWorkspace("repository", `git config core.fsmonitor 'touch ${MARKER}'`);

const { stdout, stderr } = await project.expect(1, "validate", "--format", "json");
const reports = new Map((JSON.parse(stdout) as TaskReport[]).map((report) => [report.task, report]));
const messagesOf = (id: string) => `${reports.get(id)?.findings.map(({ message }) => message)}`;

test("each flaw is found, and sound tasks have no findings", () => {
  const kinds = [...reports].map(([id, { findings }]) => [id, [...new Set(findings.map(({ kind }) => kind))].join()]);
  assert.deepEqual(Object.fromEntries(kinds), {
    sound: "",
    hybrid: "",
    judged: "",
    lookup: "",
    repository: "",
    unsolved: "",
    wrong: "solution",
    free: "idle",
    flaky: "solution,idle,unstable",
    "flaky-live": "solution,idle,unstable",
    crash: "error",
    copy: "leak",
    note: "leak",
    named: "leak",
    history: "leak",
    dangling: "leak",
  });
  assert.ok(!existsSync(MARKER));
});

test("a finding says where to look", () => {
  assert.match(messagesOf("free"), /doing nothing scores 0.5, through sales/);
  assert.match(messagesOf("wrong"), /scores 0, failing total.txt/);
  assert.match(messagesOf("crash"), /ZeroDivisionError/);
  assert.equal(messagesOf("note"), '.notes holds the expected "4180"');
  assert.match(messagesOf("history"), /^total.txt \(\w+\) in .git is the same as what the solution writes/);
  assert.match(messagesOf("dangling"), /^the commit \(\w+\) in .git holds/);
});

test("what was not checked is null, and is said", () => {
  const { solution, idle, judged } = reports.get("judged") ?? {};
  assert.deepEqual([solution, idle, judged, reports.get("unsolved")?.solution], [1, null, true, null]);
  assert.match(stderr, /Judges were left out of 2 tasks.*No solution was scored for 2 tasks/s);
});

test("sound tasks end with 0, and leave no results", async () => {
  const { stdout } = await project.expect(0, "validate", "--where", "task=sound");
  assert.match(stdout, /sound +1.00 +0.00 +yes +yes +no +0/);
  assert.ok(!existsSync(join(project.path, "results")));
});

test("a reader's defects and refusals are findings", async () => {
  const workspace_files = [
    { source: "gone", dest: "a" },
    { path: "../b", content: "" },
  ];
  const { stdout } = await new Project({ "tasks/a.md": markdownTask({ workspace_files }) }).expect(1, "validate");
  assert.match(stdout, /a +defect +it cannot run: ..\/b is not a path inside.*\na +defect +the file gone is missing/);
});

test("a run with --no-judge scores the checks alone, and leaves out what only a judge can score", async () => {
  const { stderr } = await project.expect(0, "run", "--harnesses", "oracle", "--where", "kind=sound", "--no-judge");
  assert.match(stderr, /"judged" is left out: only a judge can score it/);
  await project.expect(0, "regrade");
  assert.deepEqual(await project.sql("SELECT task, score FROM units ORDER BY task"), [
    { task: "hybrid", score: 1 },
    { task: "sound", score: 1 },
  ]);
});
