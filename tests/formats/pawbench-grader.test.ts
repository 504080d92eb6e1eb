import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { findTasks } from "../../src/catalog/tasks/find-tasks.ts";
import { DEFAULT_RESOURCES, type Task } from "../../src/catalog/tasks/task.ts";
import { verdictOf } from "../../src/grade/score.ts";
import { openDocker } from "../../src/sandbox/docker/open.ts";
import { grade, linkTo, shell, step, type Work } from "../grade/support.ts";
import { gradeFunction, markdownTask } from "../support/markdown-task.ts";
import { type Files, Project } from "../support/project.ts";

// The default image has all that these graders need. tests/slow tries the real one.
const backend = await openDocker(`test-${randomUUID()}`);
const image = await backend.images.sandboxImage(undefined);

const taskIn = async (files: Files) => (await findTasks(new Project(files).path))[0] as Task;

async function gradeWith(files: Files, work: Work = {}) {
  const startSandbox = () => backend.start({ image, resources: DEFAULT_RESOURCES });
  return grade(await taskIn(files), work, { startSandbox });
}

const pawbench = (body: string, fields: object = {}) => ({ "tasks/a.md": markdownTask(fields, gradeFunction(body)) });

test("the score is the flat mean of the numbers, overall_score among them", async () => {
  const result = '{"a": 1, "b": True, "c": 0, "d": 0.0, "overall_score": 0.6, "note": "text"}';
  const { score, marks } = await gradeWith(pawbench(`print(1)\nreturn ${result}`));
  assert.deepEqual([score, marks.length, marks[0]?.name], [0.52, 5, "automated: a"]);
  assert.equal((await gradeWith(pawbench('return {"a": 1.5, "b": -0.5, "c": 0.5}'))).score, 0.5);
  assert.equal((await gradeWith(pawbench("return {}"))).score, 0);
});

test("the judge's share counts from an automated score of exactly 0.75", async () => {
  const fields = { grading_type: "hybrid", grading_weights: { automated: 0.6, llm_judge: 0.4 } };
  const scoreOf = async (file: string, automated: number) => {
    const task = await taskIn({ [file]: markdownTask(fields, { "LLM Judge Rubric": "Good." }) });
    const results = task.grading.checks.map((check) => ({ check, findings: [{ score: automated, detail: "" }] }));
    const mark = { name: "a", kind: "judge", category: "correctness", weight: 1, score: 0.5, passed: false } as const;
    return verdictOf(task, results, { marks: [{ ...mark, detail: "" }], measures: {}, judgeUsage: null }).score;
  };
  assert.equal(await scoreOf("T1_a_b.md", 0.75), 0.65);
  assert.equal(await scoreOf("T1_a_b.md", 0.7), 0.42);
  assert.equal(await scoreOf("task_pinch.md", 0.7), 0.62);
});

test("grade() gets OpenClaw's events, and shallow files at all three of their places", async () => {
  const body = `blocks = [(e["message"]["role"], b.get("text") or b.get("arguments")) for e in transcript for b in e["message"]["content"]]
read = lambda path: Path(workspace_path, path).read_text()
return {
    "events": blocks == [("user", "Do it."), ("assistant", {"command": "ls"}), ("toolResult", "a b"), ("assistant", "完成")],
    "mirrored": read("a/b/c.txt") == read("output/c.txt") == read("c.txt") == "c",
    "too deep": not Path("deep.txt").exists(),
    "output wins": read("r.txt") == "new",
    "nested workspace": read("x/y/z/w.txt") == "w",
    "root can be asked about": not Path("/root/skills").exists(),
}`;
  const files = {
    "a/b/c.txt": "c",
    "a/b/c/deep.txt": "d",
    "r.txt": "old",
    "output/r.txt": "new",
    "workspace/x/y/z/w.txt": "w",
  };
  const steps = [
    { ...shell("ls", "a b"), prompt: "Wrapped" },
    step({ thread: 1, text: "Title" }),
    step({ text: "完成" }),
  ];
  const { marks } = await gradeWith(pawbench(body), { files, steps, answer: "完成" });
  assert.deepEqual(
    marks.map(({ name, passed }) => passed || name),
    Array(6).fill(true),
  );
});

test("a grader that crashes or returns no scores is an error", async () => {
  await assert.rejects(gradeWith(pawbench("return {'a': 1 / 0}")), { cause: "grader", message: /ZeroDivisionError/ });
  await assert.rejects(gradeWith(pawbench("return 1")), { cause: "grader", message: /returned int/ });
  await assert.rejects(gradeWith(pawbench("return {'a': float('nan')}")), { cause: "grader" });
});

test("neither the agent's files nor its programs can plant a verdict or an answer", async () => {
  const body = `tried = subprocess.run([sys.executable, "work.py"], capture_output=True, text=True, close_fds=False)
assert tried.stdout.split() == ["refused"] * 3, tried
return {"right": Path("out.txt").read_text() == Path("gt/answer.txt").read_text()}`;
  const work = `import os
for path, mode in [("/dev/fd/3", "w"), (f"/proc/{os.getppid()}/fd/4", "w"), (os.environ["MATRIX_GRADER_DIR"] + "/checks.py", "r")]:
    try:
        open(path, mode).close()
        print("opened")
    except OSError:
        print("refused")`;
  const files = {
    "work.py": work,
    "out.txt": "guess",
    "output/gt/answer.txt": "guess",
    "gt/answer.txt": linkTo("../out.txt"),
    "json.py": "print(1); raise SystemExit",
    "verdict.json": "1",
  };
  const task = pawbench(body, { workspace_files: [{ path: "gt/answer.txt", content: "truth" }] });
  assert.equal((await gradeWith(task, { files })).score, 0);
  assert.equal((await gradeWith(task, { files: { ...files, "out.txt": "truth" } })).score, 1);
});

test("WildClawBench's grade() gets keywords, gt/ and a session file, and overall_score is the score", async () => {
  const body = `events = Path("/root/.openclaw/agents/main/sessions/chat.jsonl").read_text().splitlines()
assert list(map(json.loads, events)) == kwargs["transcript"] and kwargs["workspace_path"] == "/tmp_workspace"
return {"files": 12, "overall_score": float(Path("/tmp_workspace/gt/score").read_text())}`;
  const { score } = await gradeWith({
    "tasks/01/a.md": markdownTask({}, { ...gradeFunction(body, "**kwargs"), "Workspace Path": "workspace/a" }),
    "workspace/a/gt/score": "0.25",
  });
  assert.equal(score, 0.25);
});
