import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project, SCRIPTED_MODELS } from "../support/project.ts";
import { type ProviderRequest, startProvider } from "../support/provider.ts";
import { writeGrade, writeRun } from "../support/synthetic-results.ts";

const FAILURES = "SELECT task, label, source FROM failures ORDER BY task";
const rowsOf = async (project: Project) => (await project.sql(FAILURES)).map((row) => Object.values(row).join(" "));

test("a plain run labels its failures, a person overrides one, and a regrade moves only the rules' labels", async () => {
  const astray = "mkdir sub; printf 'done\\033[2J' > sub/out.txt; printf '\\0\\1' > bin; ln -s /etc/hostname link";
  const project = new Project({
    ...promptRunner(),
    ...tasks({ astray, boasts: "printf 'Done.\\033]0;title\\a\\nChecks'", crashes: "exit 3" }),
  });
  await project.expect(0, "run", "--harnesses", "shell", "--concurrency", "2");
  assert.deepEqual(await rowsOf(project), ["astray wrong_path rule", "boasts claimed_done rule", "crashes crash rule"]);
  const sliced = await project.expect(
    0,
    "slice",
    "--by",
    "failure",
    "--where",
    "failure!=crash,loop",
    "--format",
    "csv",
  );
  assert.match(sliced.stdout, /\nclaimed_done,0,.*\nwrong_path,0,[^\n]*$/);
  assert.match((await project.expect(0, "explain")).stdout, /Why units failed.*wrong_path +by rule +1 +33\.3%/s);
  const filtered = await project.expect(0, "explain", "--where", "task=*");
  assert.match(filtered.stdout, /matrix show --where 'task=\*' --where failure=/);

  const listed = (await project.expect(0, "show")).stdout;
  const [id = ""] = /^\w{8}(?=.*boasts.*claimed_done)/m.exec(listed) ?? [];
  await project.expect(0, "label", id, "Bad task", "--note", "The prompt names no file.", "--author", "QA");
  const shown = (await project.expect(0, "show", id)).stdout;
  assert.match(shown, /Failure: bad_task \(by a person, QA\).*\n {2}│ The prompt names no file\./);
  assert.match(shown, /Answer\n {2}│ Done\.\\u001b\]0;title\\u0007\n {2}│ Checks\n\nChecks\n {2}✗ out\.txt/);

  const file = (exitCode: number, ...args: string[]) =>
    project.expect(exitCode, "show", "--where", "task=astray", "--file", ...args);
  assert.equal((await file(0, "/workspace/sub/out.txt")).stdout, "done\\u001b[2J");
  assert.equal((await file(0, "bin", "--raw")).stdout, "\0\x01");
  assert.match((await file(2, "bin")).stderr, /is not text\. Add --raw/);
  assert.match((await file(2, "link")).stderr, /is not a file in this unit's workspace/);

  project.write(tasks({ astray: { prompt: astray, checks: [{ file: "sub/out.txt", contains: "done" }] } }));
  await project.expect(0, "regrade");
  assert.deepEqual(await rowsOf(project), ["boasts bad_task person", "crashes crash rule"]);
});

const causeFor = ({ body }: ProviderRequest, label: string, step: number | null) =>
  JSON.stringify({
    seal: /"seal": "(\w+)"/.exec(String(body.messages[0]?.content))?.[1],
    reason: "Seen.",
    label,
    step,
  });

test("a judge is asked once about each unexplained failure, and only a valid answer becomes a label", async () => {
  const invalid = [
    (request: ProviderRequest) => causeFor(request, "loop", 1),
    (request: ProviderRequest) => causeFor(request, "reasoning", 3),
    () => "?",
  ];
  await using provider = await startProvider((request) => ({
    text: invalid[request.index]?.(request) ?? causeFor(request, "reasoning", 2),
    usage: { input: 1_000_000, output: 0 },
  }));
  const project = new Project();
  const loop = { label: "loop", step: 1, detail: "" } as const;
  const folder = await writeRun(join(project.path, "results"), {
    tasks: ["fine", "looped", "odd"],
    outcome: ({ task }) => ({
      score: Number(task === "fine"),
      attribution: task === "looped" ? loop : undefined,
      toolCalls: [{}],
    }),
  });
  assert.match((await project.expect(2, "attribute")).stderr, /needs a judge/);
  const referee = remoteModel(provider.url, { default: false, price: { input: 1, output: 1 } });
  project.write({ "models.yaml": { models: { ...SCRIPTED_MODELS.models, referee }, judge: "referee" } });

  assert.match((await project.expect(3, "attribute")).stderr, /no valid verdict.*0 units for \$3\.00\. 1 error/s);
  assert.deepEqual(folder.listLabels(), []);
  await project.expect(0, "attribute");
  await project.expect(0, "attribute");
  assert.equal(provider.requests.length, 4);
  assert.match(String(provider.requests[3]?.body.messages[1]?.content), /\{"step":2,"agent":"done"\}/);
  assert.deepEqual(await rowsOf(project), ["looped loop rule", "odd reasoning judge"]);
  const shown = (await project.expect(0, "show", "--where", "failure_source=judge")).stdout;
  assert.match(shown, /reasoning at step 2 \(model-labelled, referee\).*Step 2, after 0\.0 s {2}◀ reasoning/s);

  // A new grade needs a new label, which the cache gives while the marks are the same.
  const odd = folder.readPlan()?.units.find(({ task }) => task === "odd");
  assert.ok(odd);
  await writeGrade(folder, odd, 1, 2, { score: 0 });
  assert.deepEqual(await rowsOf(project), ["looped loop rule", "odd unexplained rule"]);
  await project.expect(0, "attribute");
  assert.equal(provider.requests.length, 4);
  assert.deepEqual(await project.sql("SELECT grade, cost_usd FROM labels ORDER BY grade"), [
    { grade: 1, cost_usd: 1 },
    { grade: 2, cost_usd: 0 },
  ]);
});

test("a person's newest label stands, the earlier one is kept, and a label that makes no sense is refused", async () => {
  const project = new Project();
  const folder = await writeRun(join(project.path, "results"), {
    tasks: ["fails", "passes"],
    outcome: ({ task }) => ({ score: Number(task === "passes") }),
  });
  const [fails = "", passes = ""] = folder.readPlan()?.units.map(({ unit }) => unit) ?? [];
  const refusals: [string[], RegExp][] = [
    [[passes, "loop"], /passed, and only a failure takes a label/],
    [[fails, "lop"], /Did you mean "loop"/],
    [[fails, "loop", "--step", "2"], /has 1 step/],
    [["", "loop"], /2 units match/],
    [["x'y", "loop"], /No unit has an id/],
  ];
  for (const [args, message] of refusals) {
    assert.match((await project.expect(2, "label", ...args, "--note", "n")).stderr, message);
  }

  await project.expect(0, "label", fails, "reasoning", "--note", "first");
  const [first = ""] = folder.listLabels().map((file) => join(folder.recordsPath, file));
  const content = readFileSync(first, "utf8");
  await project.expect(0, "label", fails, "other", "--note", "second");
  assert.deepEqual(await rowsOf(project), ["fails other person"]);
  assert.equal(readFileSync(first, "utf8"), content);

  for (const file of readdirSync(folder.recordsPath))
    if (file.includes("label")) rmSync(join(folder.recordsPath, file));
  assert.deepEqual(await rowsOf(project), ["fails unexplained rule"]);
});
