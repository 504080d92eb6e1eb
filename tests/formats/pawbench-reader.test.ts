import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { sectionsOf } from "../../src/benchmarks/pawbench/document.ts";
import { contentOf, type FileEntry } from "../../src/catalog/files/files.ts";
import { findTasks } from "../../src/catalog/tasks/find-tasks.ts";
import type { Task } from "../../src/catalog/tasks/task.ts";
import { gradingDigest, taskDigest } from "../../src/plan/fingerprint.ts";
import { gradeFunction, markdownTask } from "../support/markdown-task.ts";
import { type Files, Project } from "../support/project.ts";

async function readOne(files: Files): Promise<Task> {
  const [task, ...others] = await findTasks(new Project(files).path);
  assert.ok(task && others.length === 0);
  return task;
}

const textsOf = (files: FileEntry[]) =>
  Object.fromEntries(
    files.flatMap((file) =>
      file.type === "file" || file.type === "inline" ? [[file.path, `${contentOf(file)}`]] : [],
    ),
  );

const RUBRIC = {
  "LLM Judge Rubric": "Be strict.\n\n### Criterion 1: Depth (Weight: 70%)\nDeep.\n\n### Tone (Weight: 30%)\nKind.",
};

test("a checkout's root, its data folder and one file give the same task, and nothing else is taken for one", async () => {
  const { path } = new Project({
    "data/v1/tasks/T001_ours_sum.md": markdownTask({ workspace_files: [{ source: "assets/sum/a.csv", dest: "a" }] }),
    "data/v1/tasks/TASK_TEMPLATE.md": markdownTask(),
    "data/v1/assets/sum/a.csv": "1,2",
    "data/v1/assets/sum/task.yaml": "an: input",
    "data/v1/assets/other/workspace/example.md": markdownTask(),
    "docs/SKILL.md": "---\nname: skill\n---\n## Prompt\nHello.",
    "README.md": "## Prompt\ntimeout_seconds: 1",
  });
  const found = await findTasks(path);
  assert.deepEqual(
    found.map(({ id, files }) => [id, textsOf(files)]),
    [["T001_ours_sum", { a: "1,2" }]],
  );
  for (const other of [join(path, "data/v1"), join(path, "data/v1/tasks"), found[0]?.source ?? ""]) {
    const again = await findTasks(other);
    assert.deepEqual(textsOf(again[0]?.files ?? []), { a: "1,2" });
    assert.deepEqual(again, found);
  }
});

test("the five dimensions and the source become tags, and labels win over older keys", async () => {
  const labels = {
    scenario: "Office/Mail",
    capabilities: ["Tool_Use", "Planning"],
    complexity: "L2",
    modality: { type: "multimodal", channels: ["image"] },
    environment: "open",
  };
  const { tags } = await readOne({
    "tasks/T007_ours_mail.md": markdownTask({ labels, complexity: "L1", subcategory: "Email" }),
  });
  assert.deepEqual(tags, {
    scenario: ["Office/Mail"],
    capability: ["Tool_Use", "Planning"],
    complexity: ["L2"],
    modality: ["multimodal"],
    channel: ["image"],
    subcategory: ["Email"],
    environment: ["open"],
    source: ["ours"],
    grading: ["automated"],
  });
});

test("a task that leaves its type and timeout to their defaults is still found", async () => {
  const task = await readOne({ "tasks/a.md": markdownTask({ timeout_seconds: undefined }) });
  assert.equal(task.timeoutSeconds, 120);
});

test("a prompt keeps its own headings, and known ones inside a fence", async () => {
  const Prompt = "Write this:\n\n````\n```\n## Expected Behavior\n````\n\n## Output\n\nA table.";
  assert.equal((await readOne({ "tasks/a.md": markdownTask({}, { Prompt }) })).prompt, Prompt);
});

test("any prompt with closed fences and headings of its own comes back whole", async () => {
  const line = fc.oneof(fc.stringMatching(/^[a-z #-]{0,12}$/), fc.constantFrom("## Output", "### Prompt", "---"));
  const fenced = fc
    .tuple(fc.constantFrom("```", "~~~", "````"), fc.array(fc.oneof(line, fc.constant("## Automated Checks"))))
    .map(([fence, lines]) => [`${fence}md`, ...lines, fence].join("\n"));
  const property = fc.property(fc.array(fc.oneof(line, fenced)), (parts) => {
    const prompt = ["Start", ...parts, "End"].join("\n");
    const sections = sectionsOf("a.md", `## Prompt\n${prompt}\n## Expected Behavior\nHidden`);
    assert.deepEqual(sections, { Prompt: prompt, "Expected Behavior": "Hidden" });
  });
  await fc.assert(property, { seed: 1 });
});

test("a byte order mark, Windows line ends and the letter case of headings change nothing", async () => {
  const text = markdownTask({ grading_type: "hybrid", workspace_files: [{ path: "a", content: "1\n2\n" }] }, RUBRIC);
  const saved = `\ufeff${text.replace("## Prompt", "## PROMPT ").replaceAll("\n", "\r\n")}`;
  const digests = (task: Task) => [taskDigest(task), gradingDigest(task, [])];
  assert.deepEqual(digests(await readOne({ "a.MD": saved })), digests(await readOne({ "a.md": text })));
});

test("each benchmark is told from the file, and only PawBench and QwenClawBench gate the judge", async () => {
  const hybrid = { grading_type: "hybrid", grading_weights: { automated: 3, llm_judge: 1 } };
  const { path } = new Project({
    "tasks/T1_a_b.md": markdownTask(hybrid, RUBRIC),
    "tasks/task_1.md": markdownTask(hybrid, RUBRIC),
    "tasks/task_2.md": markdownTask({ ...hybrid, subcategory: "x", grading_weights: [{ automated: 1.5 }] }, RUBRIC),
  });
  assert.deepEqual(
    (await findTasks(path)).map(({ format, grading: { judge } }) => [format, judge?.weight, judge?.gate]),
    [
      ["pawbench", 0.25, 0.75],
      ["pinchbench", 0.25, undefined],
      ["qwenclawbench", 0.25, 0.75],
    ],
  );
});

test("a rubric's weighted headings become criteria, and the judge is told what is expected", async () => {
  const sections = { ...RUBRIC, "Expected Behavior": "It digs." };
  const { grading } = await readOne({ "a.md": markdownTask({ grading_type: "llm_judge" }, sections) });
  assert.deepEqual(
    grading.judge?.criteria.map(({ name, weight }) => `${name} ${weight}`),
    ["Depth 70", "Tone 30"],
  );
  assert.match(grading.judge?.reference ?? "", /It digs.*Be strict/s);
  assert.deepEqual(grading.checks, []);
});

test("sessions become steps, which go on from each other unless they are new", async () => {
  const sessions = [{ id: "tell", prompt: "One" }, "Two", { prompt: "Three", new_session: true }];
  const { steps, prompt, timeoutSeconds } = await readOne({ "tasks/task_1.md": markdownTask({ sessions }) });
  assert.deepEqual(
    steps?.map(({ prompt, continues }) => `${prompt} ${continues}`),
    ["One false", "Two true", "Three false"],
  );
  assert.deepEqual([prompt, timeoutSeconds], ["One", 180]);
});

test("a missing file is a defect, and the task keeps its other files", async () => {
  const workspace_files = [
    { source: "gone.log", dest: "gone.log" },
    { source: "own.txt", dest: "in/own.txt" },
    { source: "folder", dest: "copy" },
  ];
  const task = await readOne({
    "tasks/a.md": markdownTask({ workspace_files }),
    "assets/an-id/own.txt": "own",
    "assets/own.txt": "shared",
    "assets/folder/b": "b",
  });
  assert.deepEqual(textsOf(task.files), { "in/own.txt": "own", "copy/b": "b" });
  assert.deepEqual([task.defects, task.refusal], [["the file gone.log is missing from assets/"], undefined]);
});

test("no path or link takes a file from outside assets/, or puts one outside the workspace", async () => {
  const entries = {
    parent: { source: "../private.txt", dest: "a" },
    link: { source: "link", dest: "a" },
    linkedFolder: { source: "up/private.txt", dest: "a" },
    upwards: { path: "../a", content: "" },
    absolute: { path: "/a", content: "" },
  };
  const project = new Project({ "private.txt": "private", "assets/a": "" });
  for (const [id, entry] of Object.entries(entries)) {
    project.write({ [`tasks/${id}.md`]: markdownTask({ workspace_files: [entry] }) });
  }
  symlinkSync("../private.txt", join(project.path, "assets/link"));
  symlinkSync("..", join(project.path, "assets/up"));
  const tasks = await findTasks(project.path);
  assert.equal(tasks.length, 5);
  for (const { id, refusal, files } of tasks) {
    assert.match(refusal ?? "", /leads outside|not a path inside/, id);
    assert.deepEqual(textsOf(files), {});
  }
});

test("a WildClawBench task keeps gt/ from the agent, is graded live if it must be, and is refused for what cannot be honoured", async () => {
  const wild = { "Workspace Path": "```\nworkspace/a\n```", Skills: "```\nsort\n```", Warmup: "```bash\n```" };
  const { path } = new Project({
    "tasks/01/a.md": markdownTask({}, wild),
    "tasks/01/b.md": markdownTask({}, { ...wild, Warmup: "```bash\nnpm install -g x\n```" }),
    "tasks/01/c.md": markdownTask({}, { ...wild, ...gradeFunction("from openai import OpenAI") }),
    "tasks/01/d.md": markdownTask({}, { ...wild, Warmup: "~/miniconda3/envs/eval/bin/pip install x" }),
    "tasks/01/e.md": markdownTask({}, { ...wild, ...gradeFunction('part = {"type": "input_audio"}') }),
    "workspace/a/exec/in.txt": "in",
    "workspace/a/gt/truth.txt": "truth",
    "skills/sort/SKILL.md": "skill",
  });
  const [plain, warm, asking, conda, sound] = await findTasks(path);
  assert.deepEqual(textsOf(plain?.files ?? []), { "in.txt": "in", "skills/sort/SKILL.md": "skill" });
  assert.deepEqual([plain?.format, plain?.refusal], ["wildclawbench", undefined]);
  assert.match(`${plain?.prompt}`, /^You are .*\(60s\).*\nDo it\.\n\nSkills .* \/tmp_workspace\/skills/);
  assert.deepEqual([plain?.network, plain?.inspection, plain?.environment.setup], ["public", undefined, undefined]);
  assert.match(`${warm?.environment.setup}`, /bash -c 'npm install -g x'$/);
  assert.deepEqual(
    [warm?.refusal, warm?.inspection?.givesReward, warm?.inspection?.judgeEnv],
    [undefined, true, undefined],
  );
  assert.deepEqual([asking?.refusal, asking?.inspection?.judgeEnv?.length], [undefined, 3]);
  assert.match(`${conda?.refusal} ${sound?.refusal}`, /conda environment.*sends sound/);
});

const BROKEN: [text: string | Buffer, message: RegExp][] = [
  [markdownTask({ timeout_seconds: "soon" }), /a\.md:3:1: timeout_seconds/],
  [markdownTask({ grading_type: "hybrid" }), /a\.md:4:1: grading_type: the task has no "## LLM Judge Rubric"/],
  [markdownTask({}, { "Automated Checks": "None." }), /has no python block/],
  [markdownTask({}, { Prompt: "" }), /has no prompt/],
  [markdownTask({}, { Prompt: "~~~\nopen" }), /code fence in its prompt never ends/],
  [`${markdownTask()}\n## Prompt\nAgain.`, /two "## Prompt" sections/],
  [markdownTask().replace("\n---\n", "\n"), /front matter never ends/],
  [Buffer.from(markdownTask(), "utf16le"), /not UTF-8/],
];

test("a broken task is reported with its place, never skipped", async () => {
  for (const [text, message] of BROKEN) await assert.rejects(readOne({ "tasks/a.md": text }), message);
});
