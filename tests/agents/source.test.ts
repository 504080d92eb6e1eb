import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execaSync } from "execa";
import { loadHarnesses } from "../../src/catalog/harnesses/find-harnesses.ts";
import type { Task } from "../../src/catalog/tasks/task.ts";
import { harnessDigest } from "../../src/plan/fingerprint.ts";
import { withoutTask } from "../../src/run/agent/invocation.ts";
import { checkLocks } from "../../src/sandbox/images/locks.ts";
import { textAt } from "../../src/sandbox/images/recipe.ts";
import { assetPath } from "../../src/support/paths.ts";
import { type Files, Project } from "../support/project.ts";

process.env.XDG_CACHE_HOME = new Project().path;

function harnessOf(agent: object, code: Files = {}, rest: object = {}) {
  const project = new Project({ "harnesses/mine/harness.yaml": { agent, ...rest } });
  project.write(Object.fromEntries(Object.entries(code).map(([path, content]) => [`code/${path}`, content])));
  const [harness] = loadHarnesses(project.path);
  assert.ok(harness);
  return harness;
}

const IN_FOLDER = { python: "main:run", folder: "../../code" };
const installOf = (code: Files, agent = {}, rest = {}) => harnessOf({ ...IN_FOLDER, ...agent }, code, rest).install;
const pyproject = (lines: string) => ({ "pyproject.toml": `[project]\nname = "mine"\n${lines}` });

test("a mistaken definition is refused with its place and remedy", () => {
  const commit = "a".repeat(40);
  const cases: [object, RegExp][] = [
    [{}, /agent: needs exactly one of subprocess, python/],
    [{ python: "a:b", langgraph: "a:b" }, /agent\.langgraph: needs exactly one/],
    [{ "pydantic-ai": "a:b" }, /unknown key.*pydantic_ai/],
    [{ python: "python agent.py" }, /expected module:name/],
    [{ python: "a:b", start: "x" }, /start: is only for http/],
    [{ python: "a:b", input: { question: "hello" } }, /never passes the task on/],
    [{ python: "a:b", input: "$input $expected" }, /there is no \$expected/],
    [{ python: "a:b", folder: "missing" }, /harness\.yaml:1:1: agent: there is no folder at/],
    [{ python: "a:b", subfolder: "../.." }, /must stay inside/],
    [{ python: "a:b", git: "../repository" }, /commit: is missing/],
    [{ python: "a:b", git: "../repository", commit: "main" }, /a branch or tag can move/],
    [{ python: "a:b", git: "ext::true", commit }, /expected an https or ssh address/],
    [{ python: "a:b", git: "--upload-pack=true", commit }, /expected an https or ssh address/],
    [{ python: "a:b", git: "../repository", commit }, /git fetch failed/],
    [{ http: "http://service.invalid/run", start: "x" }, /runs in the sandbox/],
    [{ http: "http://127.0.0.1:8000", folder: "." }, /start: is missing/],
  ];
  for (const [agent, message] of cases) assert.throws(() => harnessOf(agent), { name: "InputError", message });
  assert.throws(() => harnessOf({ python: "a:b" }, {}, { run: "true" }), /cannot go with `run`/);
});

test("a service may listen on any loopback address that a sandbox can resolve", () => {
  const serviceAt = (origin: string) => () => harnessOf({ http: `${origin}:8000/run`, start: "x" });
  for (const host of ["LOCALHOST", "127.0.0.2", "[::1]", "0.0.0.0"]) assert.doesNotThrow(serviceAt(`http://${host}`));
  for (const origin of ["https://localhost", "http://app.localhost", "http://localhost.example"]) {
    assert.throws(serviceAt(origin), /runs in the sandbox/, origin);
  }
});

test("requirements read the same however they were saved", () => {
  const text = "# tools\r\n-e .\r\nhttpx==0.28.1 \\\r\n  --hash=sha256:00\r\n\r\n-r more/base.txt # shared\r\n";
  const utf16 = Buffer.from(`\ufeff${text}`, "utf16le");
  for (const saved of [text, `\ufeff${text}`, utf16, Buffer.from(utf16).swap16(), utf16.subarray(2)]) {
    const code = {
      "requirements.txt": saved,
      "more/base.txt": 'rich[jupyter] >= 13 ; os_name == "posix"\n-r base.txt',
    };
    assert.deepEqual(installOf(code)?.pip, ["httpx==0.28.1", 'rich[jupyter] >= 13 ; os_name == "posix"']);
  }
});

test("a pyproject gives packages, extras and a Python, its lock gives versions, and `install` wins", () => {
  const locked = (name: string, version: string, source = 'registry = "index"') =>
    `[[package]]\nname = "${name}"\nversion = "${version}"\nsource = { ${source} }\n`;
  const code = {
    ...pyproject(
      'requires-python = ">=3.13"\ndependencies = ["A_b>=1", "c"]\noptional-dependencies = { web = ["d"], all = ["mine[web, all]"] }',
    ),
    "uv.lock":
      locked("a-b", "1") +
      locked("c", "2") +
      locked("e", "1") +
      locked("e", "2") +
      locked("mine", "1", 'editable = "."'),
  };
  assert.equal(installOf(code)?.python, "3.13");
  assert.deepEqual(installOf(code, { extras: ["all"] }, { install: { python: "3.14", pip: ["a.b==3"] } }), {
    npm: {},
    python: "3.14",
    pip: ["c", "d", "a.b==3"],
    constraints: ["c==2"],
  });
  assert.throws(() => installOf(code, {}, { install: { python: "3.11" } }), /needs Python >=3.13/);
  assert.throws(() => installOf(code, { extras: ["wbe"] }), /has no extra "wbe"/);
});

test("Poetry's ranges become standard ones", () => {
  const table =
    'python = "~3.11"\na = "^1.2"\nb = "^0.3.1"\nc = "~1.2.3"\nd = "*"\ne = { version = "2.0", extras = ["x"] }';
  const install = installOf({ "pyproject.toml": `[tool.poetry.dependencies]\n${table}` });
  assert.equal(install?.python, "3.11");
  assert.deepEqual(install?.pip, ["a>=1.2,<2", "b>=0.3.1,<0.4", "c>=1.2.3,<1.3", "d", "e[x]==2.0"]);
});

test("packages that are declared but would not be installed stop the run", () => {
  const nested = { "pyproject.toml": "[tool.ruff]", "backend/pyproject.toml": '[project]\ndependencies = ["a"]' };
  const cases: [Files, RegExp][] = [
    [nested, /nothing would be installed.*backend\/pyproject\.toml.*"backend" to `subfolder`/],
    [{ "setup.py": "" }, /nothing would be installed.*setup\.py/],
    [pyproject('dynamic = ["dependencies"]'), /computes its dependencies/],
    [
      pyproject('dependencies = ["a"]\n[tool.uv.sources]\na = { path = "../a" }'),
      /"a @ elsewhere".*no released package/,
    ],
    [{ "requirements.txt": "git+https://example.invalid/a" }, /no released package/],
    [{ "requirements.txt": "--extra-index-url https://example.invalid\nprivate" }, /asks for "--extra-index-url/],
    [{ "pyproject.toml": "[project" }, /pyproject\.toml cannot be read/],
  ];
  for (const [code, message] of cases) assert.throws(() => installOf(code), { name: "InputError", message });
  assert.deepEqual(installOf(nested, { subfolder: "./backend/" })?.pip, ["a"]);
  assert.deepEqual(installOf(nested, { dependencies: [] })?.pip, []);
});

test("an agent's folder is copied without keys, environments, tasks, results or sites, wherever it is kept", () => {
  const load = () => {
    const secrets = [".env", "env/pyvenv.cfg", "evals/tasks/a/answers.csv", "evals/results/a", "old/a/task.yaml"];
    secrets.push("evals/site/index.html", "evals/site/matrix-site/unit.js", "index.html", "matrix-site/unit.js");
    const project = new Project(Object.fromEntries([...secrets, "main.py"].map((path) => [path, "text"])));
    project.write({ "evals/harnesses/mine/harness.yaml": { agent: { python: "main", folder: "../../.." } } });
    return loadHarnesses(join(project.path, "evals"))[0] ?? assert.fail();
  };
  const copied = load().files.filter(({ path, type }) => path.startsWith(".agent/") && type !== "directory");
  assert.deepEqual(
    copied.map(({ path }) => path),
    [".agent/main.py", ".agent/models.yaml"],
  );
  assert.equal(harnessDigest(load()), harnessDigest(load()));
});

test("a log that grows in an agent's folder during a run is sent as it was at the start", () => {
  const harness = harnessOf(IN_FOLDER, { "run.log": "first" });
  harnessDigest(harness);
  appendFileSync(join(harness.lockFolder, "../../code/run.log"), "second");
  assert.equal(textAt(harness.files, ".agent/run.log"), "first");
});

test("a task that is a single file among the agent's code is kept from its sandbox", () => {
  const harness = harnessOf(IN_FOLDER, { "scenarios/pack.yaml": "expected", "scenarios/pack.yaml.py": "" });
  const task = { source: join(harness.lockFolder, "../../code/scenarios/pack.yaml") } as Task;
  const staged = withoutTask(harness, task).map(({ path }) => path);
  assert.deepEqual(
    staged.filter((path) => path.includes("pack")),
    [".agent/scenarios/pack.yaml.py"],
  );
});

test("a commit is read as it was stored, with nothing of it run, and is fetched only once", () => {
  const origin = new Project({
    "app/main.py": "first $Id$\n",
    "app/.env": "KEY=1",
    "app/.envrc": "export KEY=1",
    "app/.env-prod": "KEY=1",
    "app/.gitattributes": "* filter=mark ident export-ignore",
  });
  const marker = join(new Project().path, randomUUID());
  const git = (...args: string[]) =>
    execaSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.invalid", ...args], { cwd: origin.path })
      .stdout;
  symlinkSync("main.py", join(origin.path, "app/link.py"));
  git("init", "--quiet");
  git("add", "--force", ".");
  git("update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},app/submodule`);
  git("commit", "--quiet", "--message", "First");
  const agent = { python: "main", git: origin.path, commit: git("rev-parse", "HEAD"), subfolder: "app" };
  origin.write({ "app/main.py": "second" });
  git("commit", "--quiet", "--all", "--message", "Second");

  // A filter that the user has set up, as git-lfs does, and that the commit asks for.
  const user = new Project({ gitconfig: `[filter "mark"]\nsmudge = touch ${marker}\n` });
  process.env.GIT_CONFIG_GLOBAL = join(user.path, "gitconfig");
  const { files } = harnessOf(agent);
  assert.equal(textAt(files, ".agent/main.py"), "first $Id$\n");
  assert.deepEqual(
    files.filter(({ path }) => path.startsWith(".agent/")).map(({ path, type }) => `${path} ${type}`),
    [".agent/.gitattributes inline", ".agent/link.py link", ".agent/main.py inline"],
  );
  assert.equal(existsSync(marker), false);

  const whole = harnessOf({ ...agent, git: `file://${origin.path}`, subfolder: "." });
  assert.equal(textAt(whole.files, ".agent/app/main.py"), "first $Id$\n");
  assert.throws(() => harnessOf({ ...agent, subfolder: "ap" }), /no files in "ap\/"/);

  rmSync(origin.path, { recursive: true });
  assert.deepEqual(harnessOf(agent).files, files);
});

test("the examples have locks that match what their code declares", () => {
  const examples = loadHarnesses(assetPath("examples", "agents"));
  assert.equal(new Set(examples.map(({ agent }) => agent?.way)).size, 5);
  for (const example of examples) checkLocks(example);
});
