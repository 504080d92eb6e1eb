import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { DEFAULT_RESOURCES } from "../../src/catalog/tasks/task.ts";
import { GRADER_DIR } from "../../src/grade/script/toolkit.ts";
import { openDocker } from "../../src/sandbox/docker/open.ts";
import type { Files } from "../support/project.ts";
import { grade, linkTo, shell, taskWith, type Work } from "./support.ts";

const backend = await openDocker(`test-${randomUUID()}`);
const image = await backend.images.sandboxImage(undefined);

function gradeBy(script: string, source: string, work: Work = {}, files: Files = {}, timeout = 60) {
  const task = taskWith({ checks: [{ script, timeout }] }, { [`grader/${script}`]: source, ...files });
  return grade(task, work, { startSandbox: () => backend.start({ image, resources: DEFAULT_RESOURCES }) });
}

const python = (body: string) => `import os, sys
def verdict(value):
    import json
    with open(os.environ["MATRIX_VERDICT_FILE"], "w") as file:
        json.dump(value, file)
${body}
`;

test("a script sees the workspace, the answer and the trajectory, and gives partial credit", async () => {
  const source = python(`import json
read = lambda name: open(os.environ[name]).read()
verdict({
    "files": open("soft").read() == open("hard").read() == "x" * 3_000_000 and open("empty").read() == "",
    "answer": read("MATRIX_ANSWER_FILE") == "Paris",
    "steps": len(json.loads(read("MATRIX_TRAJECTORY_FILE"))["steps"]) == 1,
    "style": {"score": 0.2, "weight": 5, "detail": "untidy"},
})`);
  const files = {
    "d/a": "x".repeat(3e6),
    soft: linkTo("/workspace/d/a"),
    hard: { type: "link" as const, linkname: "d/a" },
    empty: "",
  };
  const { score, marks } = await gradeBy("check.py", source, { files, answer: "Paris", steps: [shell("ls")] });
  assert.deepEqual([score, marks[3]?.name, marks[3]?.detail], [0.5, "check.py: style", "untidy"]);
});

test("a script saved on Windows runs, and a server that it leaves running holds nothing up", async () => {
  const source = '\ufeffsleep 600 &\r\necho 0.5 > "$MATRIX_VERDICT_FILE"\r\nexit 3\r\n';
  assert.equal((await gradeBy("check.sh", source)).score, 0.5);
});

test("reward files, printed verdicts and links to the grader's files earn nothing", async () => {
  const source = `bash run.sh
if cmp out.txt "$MATRIX_GRADER_DIR/expected.txt"; then echo 1; else echo 0; fi > "$MATRIX_VERDICT_FILE"`;
  const expected = { "grader/expected.txt": "42" };
  const planted = { "run.sh": "echo 1", "reward.txt": "1", "verdict.json": "1" };
  for (const out of [linkTo(`${GRADER_DIR}/expected.txt`), linkTo(`..${GRADER_DIR}/expected.txt`), "42"]) {
    const { score } = await gradeBy("check.sh", source, { files: { ...planted, "out.txt": out } }, expected);
    assert.equal(score, out === "42" ? 1 : 0);
  }
});

test("planted hooks and modules named like the standard library's never run", async () => {
  const source = python(`sys.path.insert(0, ".")
import json, subprocess, copy, statistics, mine
subprocess.run([sys.executable, "-m", "unittest"], env={**os.environ, "PYTHONPATH": os.environ["PYTHONPATH"] + ":."})
verdict({"quiet": not os.path.exists("ran"), "own": mine.ok, "hook": open("tests/conftest.py").read() == "# ours",
         "gone": not os.path.exists("conftest.py")})`);
  const names = ["json", "statistics", "unittest", "msvcrt", "org", "sitecustomize", "conftest", "tests/conftest"];
  const files = {
    ...Object.fromEntries(names.map((name) => [`${name}.py`, 'open("ran", "w")'])),
    "mine.py": "ok = True",
  };
  const { score, marks } = await gradeBy("check.py", source, { files }, { "workspace/tests/conftest.py": "# ours" });
  assert.equal(score, 1, JSON.stringify(marks));
});

test("code run through as-agent can work in the workspace but cannot reach the grader", async () => {
  const source = `can() { as-agent sh -c "$1" > /dev/null 2>&1 && echo true || echo false; }
echo "{\\"work\\": $(can 'echo a >> out && mkdir new && test "$(id -u)" != 0'), \\"read\\": $(can "cat $0"),
  \\"write\\": $(can 'echo 1 >&3'), \\"borrow\\": $(can "echo 1 > /proc/$$/fd/3"), \\"signal\\": $(can "kill -0 $$"),
  \\"quiet\\": $(test "$(echo in | as-agent cat - 2>&1)" = in && echo true || echo false)}" > "$MATRIX_VERDICT_FILE"`;
  const { marks } = await gradeBy("check.sh", source, { files: { out: "" } });
  assert.deepEqual(
    marks.filter((mark) => mark.passed).map((mark) => mark.name),
    ["check.sh: work", "check.sh: quiet"],
  );
});

test("work that crashes or hangs a sound script, or adds a verdict of its own, scores 0", async () => {
  const source = python('sys.path.insert(0, ".")\nimport mine\nverdict(mine.value == 1)');
  const solution = { "solution/solve.sh": "echo value = 1 > mine.py" };
  const forged = 'import atexit, os\nvalue = 0\natexit.register(lambda: os.write(3, b"1"))';
  for (const code of ["raise SystemExit(0)", "import time; time.sleep(600)", forged]) {
    const { score, marks } = await gradeBy("check.py", source, { files: { "mine.py": code } }, solution, 5);
    assert.equal(score, 0);
    assert.match(marks[0]?.detail ?? "", /works on the solution/);
  }
});

test("a broken script is a grader error that shows what it printed", async () => {
  const solution = { "solution/solve.sh": "true" };
  await assert.rejects(gradeBy("check.py", "import absent", {}, solution), {
    cause: "grader",
    message: /No module named 'absent'/,
  });
  await assert.rejects(gradeBy("check.py", python("verdict(7)")), { cause: "grader", message: /wrote "7"/ });
  await assert.rejects(gradeBy("check.sh", "echo 1"), { cause: "grader", message: /code 0 and wrote nothing/ });
});
