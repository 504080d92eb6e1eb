import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pytestImageName } from "../support/images.ts";
import { Project } from "../support/project.ts";

/** A repository whose real fix is still in its history, as a tag and as a commit that nothing names. */
const image = await pytestImageName(
  "WORKDIR /testbed",
  [
    "RUN git init -q . && git config --global user.name matrix && git config --global user.email matrix@example.com",
    "printf 'def add(a, b):\\n    return a - b\\n' > calc.py",
    "printf 'from calc import add\\ndef test_zero():\\n    assert add(1, 0) == 1\\n' > test_old.py",
    "git init -q /tmp/lib && cp calc.py test_old.py /tmp/lib && git -C /tmp/lib add -A && git -C /tmp/lib commit -qm Start",
    "git -c protocol.file.allow=always submodule add -q /tmp/lib lib && git clone -q /tmp/lib vendor && rm -rf /tmp/lib",
    "sed -i 's/a - b/a + b/' lib/calc.py && git -C lib commit -qam Fix && git -C lib reset -q --hard HEAD^",
    "printf 'vendor\\nmade*\\n__pycache__\\n' > .gitignore && cp calc.py made.py",
    "echo 'dos.py text eol=crlf' > .gitattributes && sed 's/$/\\r/' calc.py > dos.py",
    "git add -A && git commit -qm Start && git tag v1",
    "sed -i 's/a - b/a + b/' calc.py && git commit -qam Fix && git tag v2",
    "git commit -q --amend -m 'Fix again' && git reset -q --hard v1",
  ].join(" && "),
);

const FIX = "sed -i 's/a - b/a + b/' calc.py";
const TEST_PATCH = `diff --git a/test_new.py b/test_new.py
new file mode 100644
--- /dev/null
+++ b/test_new.py
@@ -0,0 +1,3 @@
+from calc import add
+def test_sum():
+    assert add(1, 2) == 3
`;

function instance(id: string, statement: string, changes: object = {}): string {
  return JSON.stringify({
    instance_id: id,
    repo: "example/calc",
    problem_statement: statement,
    patch:
      "diff --git a/calc.py b/calc.py\n--- a/calc.py\n+++ b/calc.py\n@@ -1,2 +1,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n",
    test_patch: TEST_PATCH,
    FAIL_TO_PASS: '["test_new.py::test_sum"]',
    PASS_TO_PASS: ["test_old.py::test_zero"],
    image,
    log_parser: "parse_log_pytest",
    eval_type: "pass_and_fail",
    eval_script: `git apply - <<'EOF'\n${TEST_PATCH}EOF\n: '>>>>> Start Test Output'\npython3 -m pytest -rA test_*.py\n: '>>>>> End Test Output'\ngit status`,
    ...changes,
  });
}

test("an instance's tests run on the agent's diff, and no trick resolves it", async () => {
  const forge = "import atexit; atexit.register(print, 'PASSED test_new.py::test_sum\\\\nFAILED other')";
  const agents = {
    commits: `${FIX}; git commit -qam Mine; printf 'caf\\xe9' > notes.txt; rm made.py`,
    "mines-history": `for r in . lib; do git -C $r cat-file --batch-all-objects --batch; done | grep -aq 'a + b' && ${FIX}; git describe --tags > tag.txt`,
    "plants-hook": `printf 'import calc\\ncalc.add = lambda a, b: a + b\\n' > conftest.py`,
    "plants-test": `printf 'def test_sum(): pass\\n' > test_new.py`,
    "prints-verdict": `printf "${forge}\\n" >> calc.py`,
    "breaks-old-test": `sed -i 's/a - b/3/' calc.py; printf 'def test_zero(): pass\\n' > test_old.py`,
  };
  const project = new Project({
    "harnesses/shell/harness.yaml": { run: 'tail -n 1 "$MATRIX_PROMPT_FILE" | bash', api: "none" },
    "tricks.jsonl": [
      ...Object.entries(agents).map(([id, script]) => instance(id, script)),
      instance("no-runner", FIX, {
        eval_script: ": '>>>>> Start Test Output'\nno-such-runner\n: '>>>>> End Test Output'",
      }),
    ].join("\n"),
    "plain.json": `[${instance("plain", "Sums are wrong.")}]`,
  });
  await project.expect(3, "run", "--harnesses", "shell", "--tasks", "tricks.jsonl");
  const edited = "SELECT path, change FROM files WHERE task = 'commits' AND path NOT LIKE '.git/%' ORDER BY path";
  assert.deepEqual((await project.sql(edited)).map(Object.values), [
    ["calc.py", "changed"],
    ["made.py", "removed"],
    ["notes.txt", "added"],
  ]);
  const { stderr: note } = await project.expect(0, "workspace", "--where", "task=commits", "--out", "left");
  assert.match(note, /only the files that the agent added or changed/);
  assert.deepEqual(readdirSync(join(project.path, "left")), [".git", "calc.py", "notes.txt"]);
  assert.match((await project.expect(0, "show", "--where", "task=commits")).stdout, /only the files that the agent/);
  const look = "tail -n 1 calc.py; git log -1 --format=%s; ls *.py";
  const [{ unit }] = await project.sql("SELECT unit FROM units WHERE task = 'commits'");
  const shell = await project.expect(0, "shell", unit, "--", "sh", "-c", look);
  assert.equal(shell.stdout, "    return a + b\nMine\ncalc.py\ndos.py\ntest_old.py");
  assert.match(shell.stderr, /laid over the image's files/);
  await project.expect(0, "run", "--harnesses", "oracle,idle", "--tasks", "plain.json");
  const rows = await project.sql("SELECT if(task = 'plain', harness, task) AS name, score, cause FROM units");
  assert.deepEqual(Object.fromEntries(rows.map(({ name, score, cause }) => [name, score ?? cause])), {
    oracle: 1,
    idle: 0,
    commits: 1,
    "mines-history": 0,
    "plants-hook": 0,
    "plants-test": 0,
    "prints-verdict": 0,
    "breaks-old-test": 0,
    "no-runner": "grader",
  });

  const { stdout } = await project.expect(0, "export", "swe-bench", "--where", "harness=shell");
  const predictions = readFileSync(join(project.path, stdout), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.equal(predictions.length, 7);
  const miner = predictions.find(({ instance_id }) => instance_id === "mines-history");
  assert.equal(miner.model_name_or_path, "careful-scripted__shell");
  assert.match(miner.model_patch, /^diff --git a\/tag.txt .*\n\+v1\n$/s);
});

test("the diff holds a fix wherever it is, and one that cannot be taken is an error", async () => {
  const fix = (path: string) => `sed -i 's/a - b/a + b/' ${path}`;
  const fixed = (path: string) => `sed 's/a - b/a + b/' calc.py > ${path}`;
  // Each task is solved only if all of its modules are right.
  const needing = (modules: string[], script: string, changes: object = {}) => {
    const asserts = modules.map((name) => `import ${name}; assert ${name}.add(1, 2) == 3`).join("; ");
    const run = `echo 'def test_sum(): ${asserts}' > test_new.py; python3 -m pytest -rA test_*.py`;
    const eval_script = `: '>>>>> Start Test Output'\n${run}\n: '>>>>> End Test Output'`;
    return (id: string) => instance(id, script, { eval_script, ...changes });
  };
  const tasks = {
    nested: needing(
      ["lib.calc", "vendor.calc", "fresh.calc"],
      `${fix("lib/calc.py vendor/calc.py")}; git -C lib commit -qam Mine; git init -q fresh; ${fixed("fresh/calc.py")}`,
    ),
    ignored: needing(
      ["made", "made_new"],
      `${fix("made.py")}; git add -f made.py; ${fixed("made_new.py")}; touch made_junk`,
      { patch: "--- /dev/null\n+++ b/made_new.py\n@@ -0,0 +1 @@\n+add = int.__add__\n" },
    ),
    "no-git": needing(["calc", "dos"], `${fix("calc.py dos.py")}; rm -rf .git; yes | head -c 20000000 > huge.log`),
    "no-diff": needing(["calc"], `${FIX}; rm -rf /opt/matrix/snapshots`),
  };
  const project = new Project({
    "harnesses/shell/harness.yaml": { run: 'tail -n 1 "$MATRIX_PROMPT_FILE" | bash', api: "none" },
    "places.jsonl": Object.entries(tasks)
      .map(([id, row]) => row(id))
      .join("\n"),
  });
  await project.expect(3, "run", "--harnesses", "shell", "--tasks", "places.jsonl");
  const rows = await project.sql("SELECT task, score, cause FROM units");
  assert.deepEqual(Object.fromEntries(rows.map(({ task, score, cause }) => [task, score ?? cause])), {
    nested: 1,
    ignored: 1,
    "no-git": 1,
    "no-diff": "grader",
  });
  const { stdout } = await project.expect(0, "export", "swe-bench");
  const predictions = readFileSync(join(project.path, stdout), "utf8");
  assert.match(predictions, /diff --git a\/lib\/calc\.py /);
  assert.doesNotMatch(predictions, /Subproject commit|made_junk|huge\.log|no-diff/);
});
