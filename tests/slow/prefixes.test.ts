import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { busyboxDockerfile } from "../support/images.ts";
import { Project } from "../support/project.ts";

const BUILD_NOTICE = /matrix\/(python|node|task):/;

/** Reports its own Python, then what the agent's shell finds. */
const AGENT = `
import ormsgpack, sqlite3, ssl, subprocess, sys
version = ormsgpack.unpackb(ormsgpack.packb("%d.%d" % sys.version_info[:2]))
subprocess.run([sys.executable, "-c", "import ormsgpack"], check=True)
print("harness", version, flush=True)
subprocess.run(["sh", "probe.sh"], check=True)
`;

const pythonHarness = (python: string, more: object = {}) => ({
  api: "none",
  install: { python, pip: ["ormsgpack"], ...more },
  run: '"$MATRIX_PREFIX/bin/python" "$MATRIX_HARNESS_DIR/agent.py"',
});

const taskExpecting = (line: string, env: object) => ({
  prompt: "Report.",
  env,
  checks: [
    { name: "shell", answer: { contains: line } },
    { name: "old", answer: { contains: "harness 3.10" } },
    { name: "new", answer: { contains: "harness 3.14" } },
  ],
});

const project = new Project({
  "harnesses/old/harness.yaml": pythonHarness("3.10"),
  "harnesses/old/agent.py": AGENT,
  "harnesses/new/harness.yaml": {
    ...pythonHarness("3.14", { node: "22", npm: { semver: "7.7.2" } }),
    run: '"$MATRIX_PREFIX/bin/semver" 1.2.3 && "$MATRIX_PREFIX/bin/python" "$MATRIX_HARNESS_DIR/agent.py"',
  },
  "harnesses/new/agent.py": AGENT,

  "tasks/third-python/task.yaml": taskExpecting("task's python, task's ormsgpack", { PYTHONPATH: "/workspace/lib" }),
  "tasks/third-python/workspace/lib/ormsgpack.py": 'OWNER = "task\'s ormsgpack"',
  "tasks/third-python/workspace/probe.sh": `python3 -c 'import sys, ormsgpack
assert sys.prefix == "/usr" and sys.version_info[:2] not in [(3, 10), (3, 14)]
print("task\\x27s python,", ormsgpack.OWNER)'`,

  "tasks/busybox/task.yaml": taskExpecting("found: /workspace/lib /nowhere --absent", {
    LD_LIBRARY_PATH: "/workspace/lib",
    PYTHONHOME: "/nowhere",
    NODE_OPTIONS: "--absent",
  }),
  "tasks/busybox/image/Dockerfile": `${await busyboxDockerfile()}\nUSER 1234\nENV UNIQUE=${randomUUID()}`,
  "tasks/busybox/workspace/lib/libc.so.6": "not a library",
  "tasks/busybox/workspace/lib/libz.so.1": "not a library",
  "tasks/busybox/workspace/probe.sh": 'echo found: $(which python3 node) "$LD_LIBRARY_PATH $PYTHONHOME $NODE_OPTIONS"',
});

project.env.MATRIX_TRUST_BUILDS = "1";

test("a harness without its lock is refused before anything runs", async () => {
  const { stderr } = await project.expect(2, "run");
  assert.match(stderr, /python-lock\.json: is missing\. Run: matrix harness lock old/);
});

test("locks pin both architectures by hash, and name no host", async () => {
  await project.expect(0, "harness", "lock", "old", "new");
  const lock = (name: string) => readFileSync(join(project.path, "harnesses/new", name), "utf8");
  assert.deepEqual(Object.keys(JSON.parse(lock("python-lock.json")).interpreter), ["linux-64", "linux-aarch64"]);
  assert.match(lock("requirements.lock"), /^ormsgpack==.*\n +--hash=sha256:/m);
  assert.doesNotMatch(lock("python-lock.json") + lock("requirements.lock") + lock("package-lock.json"), /:\/\//);
});

test("two Pythons with a native extension run beside a third, and on busybox, and neither side sees the other", async () => {
  const { stderr } = await project.expect(0, "run", "--name", "first");
  assert.match(stderr, BUILD_NOTICE);
  const rows = await project.sql(
    "select harness, task, list(name order by name) as passed from checks where passed group by all order by all",
  );
  assert.deepEqual(rows, [
    { harness: "new", task: "busybox", passed: ["new", "shell"] },
    { harness: "new", task: "third-python", passed: ["new", "shell"] },
    { harness: "old", task: "busybox", passed: ["old", "shell"] },
    { harness: "old", task: "third-python", passed: ["old", "shell"] },
  ]);
});

test("a second run builds nothing", async () => {
  const { stderr } = await project.expect(0, "run", "--name", "second");
  assert.doesNotMatch(stderr, BUILD_NOTICE);
});

test("a broken or empty install fails its build, naming the harness and the package", async () => {
  const cases = [
    // Today's Jinja has dropped what this Flask imports.
    ["broken-pip", { python: "3.14", pip: ["flask==0.12.2"] }, /pip package flask .* cannot be imported/],
    ["empty-pip", { python: "3.14", pip: ["types-toml"] }, /pip package types-toml .* holds no code/],
    // It reaches into parts of Node.js that are gone.
    ["broken-npm", { npm: { "graceful-fs": "3.0.8" } }, /npm package graceful-fs .* cannot be imported/],
    ["empty-npm", { npm: { fs: "0.0.1-security" } }, /npm package fs .* holds no code/],
  ] as const;
  const broken = new Project({
    "tasks/any/task.yaml": { prompt: "Report.", checks: [{ answer: "done" }] },
    ...Object.fromEntries(cases.map(([name, install]) => [`harnesses/${name}/harness.yaml`, { run: "true", install }])),
  });
  await broken.expect(0, "harness", "lock", "--trust-builds", ...cases.map(([name]) => name));
  const { stderr } = await broken.expect(3, "run", "--trust-builds");
  for (const [name, , problem] of cases) {
    assert.ok(stderr.includes(`Could not build harness "${name}"`), stderr);
    assert.match(stderr, problem);
  }
  assert.deepEqual(await broken.sql("select distinct status, cause from units"), [{ status: "error", cause: "image" }]);
});
