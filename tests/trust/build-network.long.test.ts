import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa, execaSync } from "execa";
import { loadHarnesses } from "../../src/catalog/harnesses/find-harnesses.ts";
import { loadTasks } from "../../src/catalog/project.ts";
import { imagesOf } from "../../src/catalog/tasks/dockerfile.ts";
import { isProjectsInstall } from "../../src/catalog/tasks/provenance.ts";
import { run } from "../../src/index.ts";
import { taskDigest } from "../../src/plan/fingerprint.ts";
import { assetPath } from "../../src/support/paths.ts";
import { ASK_MODEL, FINISH, promptRunner, tasks } from "../support/agents.ts";
import { modelsAt } from "../support/own-agents.ts";
import { PrivateEngine, WITHOUT_PRIVATE_ENGINE } from "../support/private-engine.ts";
import { type Files, Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

process.env.XDG_CACHE_HOME = new Project().path;
delete process.env.MATRIX_TRUST_BUILDS;
delete process.env.MATRIX_ALLOW_BUILD_NETWORK;

const GRANT = "--allow-build-network";
const FROM = "ARG MATRIX_BASE_IMAGE\nFROM $MATRIX_BASE_IMAGE";
/** It has a route only if it has a network, and sends nothing. */
const NEEDS_NETWORK = "RUN test $(wc -l < /proc/net/route) -gt 1";

function built(folder: string, lines: string, task: object = {}): Files {
  return {
    [`${folder}/task.yaml`]: { prompt: FINISH, checks: [{ file: "out.txt" }], ...task },
    [`${folder}/image/Dockerfile`]: `${FROM}\n${lines}`,
  };
}

test("only the Dockerfiles that the project keeps in its tasks/ are its own", async () => {
  const elsewhere = new Project({ ...built("by-path", ""), ...built("linked", "") });
  const composed = (folder: string) => ({
    [`${folder}/task.toml`]: "",
    [`${folder}/instruction.md`]: "Go.",
    [`${folder}/tests/test.sh`]: "true",
    [`${folder}/environment/Dockerfile`]: FROM,
    [`${folder}/environment/api/Dockerfile`]: FROM,
    [`${folder}/environment/docker-compose.yaml`]: { services: { api: { build: "api" } } },
  });
  const project = new Project({
    ".git/HEAD": "",
    ...built("tasks/own", ""),
    ...composed("tasks/own-composed"),
    "tasks/set/.git": "",
    ...built("tasks/set/cloned", ""),
    ...composed("tasks/set/cloned-composed"),
    ...built("tasks/cloned-image", ""),
    "tasks/cloned-image/image/.git": "",
    ...built("downloads/unpacked", ""),
  });
  symlinkSync(join(elsewhere.path, "linked"), join(project.path, "tasks/linked"));
  await project.expect(0, "mutate", "--tasks", "cloned-composed", "--out", "tasks/variants");

  const found = await loadTasks(project.path, ["tasks", "downloads", join(elsewhere.path, "by-path")]);
  const marks = found.flatMap((task) =>
    imagesOf(task).map((image) => ({ id: task.id, isOwn: image && "context" in image && image.isProjects })),
  );
  assert.deepEqual(
    marks.filter(({ isOwn }) => isOwn).map(({ id }) => id),
    ["own", "own-composed", "own-composed"],
  );
  assert.ok(found.some(({ format }) => format === "variant"));
  assert.equal(found.filter(({ format }) => format !== "variant").length, 8);

  const [ours, theirs] = ["own-composed", "cloned-composed"].map((id) =>
    taskDigest(found.find((task) => task.id === id) ?? assert.fail()),
  );
  assert.equal(ours, theirs, "where a task is kept is no part of its digest");
});

test("an install is the project's own unless its harness was cloned or its agent is another repository's", async () => {
  const committed = (project: Project) => {
    const git = (...args: string[]) =>
      execaSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.invalid", ...args], { cwd: project.path });
    git("init");
    git("add", ".");
    git("commit", "--message", "First");
    return git("rev-parse", "HEAD").stdout;
  };
  const [project, other] = [new Project(tasks({ any: FINISH })), new Project()];
  const [ours, theirs] = [committed(project), committed(other)];
  const lock = JSON.parse(readFileSync(assetPath("examples/agents/harnesses/python/python-lock.json"), "utf8"));
  project.write({
    "harnesses/own/harness.yaml": { run: "true", install: { python: "3.12" } },
    "harnesses/own-commit/harness.yaml": { agent: { python: "main", git: "../..", commit: ours } },
    "harnesses/their-commit/harness.yaml": { agent: { python: "main", git: other.path, commit: theirs } },
    "harnesses/cloned/harness.yaml": { run: "true", install: { python: "3.12" } },
    "harnesses/cloned/python-lock.json": JSON.stringify({ ...lock, pip: [] }),
    "harnesses/cloned/requirements.lock": "",
    "harnesses/cloned/.git/HEAD": "",
    "harnesses/variant/harness.yaml": { extends: "cloned" },
  });
  const own = loadHarnesses(project.path).filter(isProjectsInstall);
  assert.deepEqual(
    own.map(({ name }) => name),
    ["own", "own-commit"],
  );
  for (const command of [
    ["run", "--harnesses", "variant"],
    ["harness", "lock", "their-commit"],
  ]) {
    assert.match((await project.expect(2, ...command)).stderr, /outside the project.*--allow-build-network/);
  }
});

test("every command refuses a Dockerfile from outside that needs the network, even once it is built", async () => {
  await using provider = await startProvider();
  const project = new Project({
    ...modelsAt(provider),
    ...promptRunner("openai-chat"),
    ...built("set/a-offline", "RUN echo done > /mark", { prompt: `${ASK_MODEL}; cp /mark out.txt` }),
    ...built("set/b-online", `${NEEDS_NETWORK} # ${randomUUID()}`, {
      prompt: ASK_MODEL,
      checks: [{ script: "check.sh" }],
    }),
    "set/b-online/grader/check.sh": 'echo 1 > "$MATRIX_VERDICT_FILE"',
  });
  const REFUSAL = /b-online\/task\.yaml: Could not build.*outside the project.*--allow-build-network/s;
  const refuses = async (...command: string[]) => assert.match((await project.expect(2, ...command)).stderr, REFUSAL);

  await refuses("run", "--tasks", "set", "--name", "r", "--allow-network");
  assert.equal(provider.requests.length, 0);
  await project.expect(0, "run", "--tasks", "set/a-offline", "--name", "r");
  await project.expect(0, "run", "--tasks", "set", "--name", "r", GRANT);
  assert.equal(provider.requests.length, 2);

  const [{ unit } = {}] = await project.sql("SELECT unit FROM units WHERE task = 'b-online'");
  const commands = [
    ["regrade", "r"],
    ["replay", `${unit}`],
    ["shell", `${unit}`, "true"],
    ["images", "--tasks", "set"],
  ];
  for (const [name = "", ...rest] of commands) {
    await refuses(name, ...rest);
    await project.expect(0, name, GRANT, ...rest);
  }
  await refuses("validate", "--tasks", "set");
  const options = { project: project.path, tasks: ["set/b-online"], name: "library" };
  await assert.rejects(run(options), REFUSAL);
  await run({ ...options, allowBuildNetwork: true });
  assert.deepEqual(await project.sql("SELECT DISTINCT status, score FROM units"), [{ status: "scored", score: 1 }]);

  const commandsWith = async (condition: string) =>
    (await project.sql(`SELECT command FROM audit WHERE ${condition} ORDER BY time`)).map(({ command }) => command);
  assert.deepEqual(await commandsWith(`subject = '${GRANT}'`), ["run", "regrade", "replay", "shell", "images", "run"]);
  assert.deepEqual(await commandsWith("event = 'run_refused'"), ["run", "run"]);
});

test("a build that goes on after a failed download gives no image, however often it is tried", async () => {
  const warning = "W: Failed to fetch a list. Temporary failure resolving 'mirror'";
  const project = new Project({
    ...promptRunner(),
    ...built("set/careless", `RUN echo "${warning}"; seq 5000 # ${randomUUID()}`),
  });
  for (const _ of [1, 2]) {
    const { stderr } = await project.expect(2, "run", "--tasks", "set");
    assert.match(stderr, /A step went on after: W: Failed to fetch.*--allow-build-network/s);
  }
});

test("on an engine with a bridge, a build from outside reaches it only with the grant", {
  skip: WITHOUT_PRIVATE_ENGINE,
}, async (t) => {
  const BRIDGE = "172.31.250.1";
  await using engine = await PrivateEngine.start({ bridge: "", bip: `${BRIDGE}/24` });
  await engine.copyDefaultImage();
  const [enter = "", ...flags] = engine.inItsNetwork;
  const serve = `require("http").createServer((q, s) => s.end(void console.log(q.url))).listen(80, "${BRIDGE}", console.log)`;
  const listener = execa(enter, [...flags, process.execPath, "-e", serve], { reject: false });
  t.after(() => listener.kill());
  await once(listener.stdout, "data");

  const get = (path: string) => `python3 -c "import urllib.request as u; u.urlopen('http://${BRIDGE}/${path}')"`;
  const project = new Project({
    ...promptRunner(),
    ...built("tasks/own", `RUN ${get("own")}`),
    ...built("set/refused", `RUN ${get("refused")}`),
    ...built("set/careless", `RUN ${get("careless")} || true`),
    ...built("set/granted", `RUN ${get("granted")}`),
  });
  project.env = { ...engine.env };
  for (const id of ["refused", "careless"]) {
    assert.match(
      (await project.expect(2, "run", "--tasks", `set/${id}`)).stderr,
      /unreachable.*--allow-build-network/s,
    );
  }
  await project.expect(0, "run");
  await project.expect(0, "run", "--tasks", "set/granted", GRANT);
  await project.expect(2, "run", "--tasks", "set/granted", "--name", "again");
  listener.kill();
  assert.deepEqual((await listener).stdout.trim().split("\n"), ["/own", "/granted"]);
});
