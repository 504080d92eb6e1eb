import assert from "node:assert/strict";
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findTasks } from "../../src/catalog/tasks/find-tasks.ts";
import { diskLimitMbOf } from "../../src/catalog/tasks/limits.ts";
import type { Task } from "../../src/catalog/tasks/task.ts";
import { taskDigest } from "../../src/plan/fingerprint.ts";
import { type Files, Project } from "../support/project.ts";

function folderWith(files: Files): string {
  const all = {
    "task.toml": "",
    "instruction.md": "Do it.",
    "environment/Dockerfile": "FROM base",
    "tests/test.sh": "true",
    ...files,
  };
  return join(
    new Project(Object.fromEntries(Object.entries(all).map(([path, content]) => [`own/${path}`, content]))).path,
    "own",
  );
}

async function read(path: string): Promise<Task> {
  const [task, ...others] = await findTasks(path);
  assert.ok(task && others.length === 0);
  return task;
}

const withServices = (services: object) => ({ "environment/docker-compose.yaml": { services } });

test("storage raises the disk limit, never lowers it, and changes no digest", async () => {
  const settings = ["", "storage_mb = 1024", "storage_mb = 20000", 'storage = "30G"'];
  const found = await Promise.all(settings.map((line) => read(folderWith({ "task.toml": `[environment]\n${line}` }))));
  assert.deepEqual(
    found.map(({ environment }) => diskLimitMbOf(environment.resources)),
    [10240, 10240, 20000, 30720],
  );
  assert.equal(new Set(found.map(taskDigest)).size, 1);
});

test("task.toml gives tags, limits and requests, however it was saved", async () => {
  const toml = `[task]
keywords = ["shell"]
[metadata]
author_name = "Someone"
difficulty = "easy"
tags = ["a", "b"]
[agent]
timeout_sec = 90.0
network_mode = "allowlist"
allowed_hosts = ["*.example.com"]
[environment]
memory = "2G"
env = { KEY = "$\{HOST_KEY}", MODE = "$\{HOST_MODE:-fast}" }`;
  const instruction = "<!-- canary GUID 1 -->\n\n# Title\nDo it.\n";
  const task = await read(folderWith({ "task.toml": toml, "instruction.md": instruction }));
  assert.deepEqual(task.tags, { difficulty: ["easy"], tags: ["a", "b"], keywords: ["shell"] });
  assert.deepEqual(
    [task.prompt, task.timeoutSeconds, task.environment.resources.memoryMb],
    ["# Title\nDo it.\n", 90, 2048],
  );
  assert.deepEqual([task.network, task.steps?.[0]?.inspection?.network], [["*.example.com"], "public"]);
  assert.deepEqual(task.environment.env, { MODE: "fast" });
  assert.deepEqual(task.hostEnv, [
    { name: "HOST_KEY", as: "KEY", required: true },
    { name: "HOST_MODE", as: "MODE", required: false },
  ]);
  assert.deepEqual(await read(task.source), task);

  const asOnWindows = (text: string) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  const saved = await read(folderWith({ "task.toml": asOnWindows(toml), "instruction.md": asOnWindows(instruction) }));
  assert.equal(taskDigest(saved), taskDigest(task));
});

test("a task's digest follows its tests and services, and not its place", async () => {
  const files = {
    ...withServices({ api: { build: "api" } }),
    "environment/api/Dockerfile": "FROM base",
    "tests/data.txt": "1",
  };
  const folder = folderWith(files);
  const moved = join(new Project().path, "own");
  cpSync(folder, moved, { recursive: true });
  const digest = taskDigest(await read(folder));
  assert.equal(taskDigest(await read(moved)), digest);
  assert.notEqual(taskDigest(await read(folderWith({ ...files, "tests/data.txt": "2" }))), digest);
});

test("Compose services start after those they need, and get nothing of the host", async () => {
  const { environment, defects } = await read(
    folderWith(
      withServices({
        web: {
          image: "web",
          depends_on: { seed: { condition: "service_completed_successfully" } },
          command: `run "a b" $$HOME`,
        },
        seed: { image: "seed", depends_on: ["db"] },
        db: { image: "db", environment: ["PATH", "LEVEL=${PATH:-low}"] },
      }),
    ),
  );
  const [db, seed, web] = environment.services ?? [];
  assert.deepEqual([db?.name, seed?.name, seed?.runsOnce, web?.command], ["db", "seed", true, ["run", "a b", "$HOME"]]);
  assert.deepEqual(db?.env, { PATH: "", LEVEL: "low" });
  assert.match(defects?.join() ?? "", /the host's PATH, which is left empty/);
});

test("what cannot be honoured is refused by name", async () => {
  const api = (fields: object) => withServices({ api: { image: "api", ...fields } });
  const cases: [Files, RegExp][] = [
    [{ "task.toml": '[environment]\ntpu = { type = "v6e" }' }, /TPU/],
    [{ "task.toml": '[environment]\nos = "windows"' }, /windows/],
    [{ "trajectory.json": "{}" }, /trajectory\.json/],
    [{ "task.toml": '[[steps]]\nname = "absent"' }, /steps\/absent\/instruction\.md/],
    [api({ privileged: true }), /"api" uses privileged/],
    [api({ cap_add: ["SYS_ADMIN"] }), /cap_add/],
    [api({ volumes: ["../data:/data"] }), /volumes/],
    [api({ network_mode: "host" }), /network_mode/],
    [api({ env_file: "../.env" }), /env_file/],
    [api({ build: "../.." }), /not in that file's folder/],
    [withServices({ a: { image: "a", expose: [80] }, b: { image: "b", ports: ["8080:80"] } }), /both use port 80/],
    [withServices({ a: { image: "a", networks: ["inner"] }, b: { image: "b" } }), /kept apart/],
  ];
  for (const [files, reason] of cases) assert.match((await read(folderWith(files))).refusal ?? "", reason);

  const linked = folderWith({ "task.toml": '[[steps]]\nname = "a"', "steps/a/tests/test.sh": "true" });
  symlinkSync("../../../models.yaml", join(linked, "steps/a/instruction.md"));
  assert.match((await read(linked)).refusal ?? "", /a link/);
});

test("an agent that is given sudo is refused, since it would fail only here, unless it is root anyway", async () => {
  const grant = 'RUN echo "ada ALL=(ALL) NOPASSWD: /usr/bin/find" >> /etc/sudoers';
  const cases: [dockerfile: string, settings: string, isRefused: boolean][] = [
    [`${grant}\nUSER ada`, "", true],
    ["RUN useradd ada && usermod -a \\\r\n -G sudo ada\r\nuser $NAME", "", true],
    ["COPY rules /etc/sudoers.d/", '[agent]\nuser = "ada"', true],
    [grant, "", false],
    [`${grant}\nUSER ada\nUSER 0:0`, "", false],
    [`${grant}\nUSER ada\nFROM $EARLIER_STAGE`, "", true],
    [`${grant}\nUSER ada`, '[agent]\nuser = "root"', false],
    ["RUN useradd ada && apt-get purge -y sudo\nENV LC_ALL=C\nUSER ada", "", false],
  ];
  for (const [lines, settings, isRefused] of cases) {
    const task = await read(folderWith({ "environment/Dockerfile": `FROM base\n${lines}`, "task.toml": settings }));
    assert.equal(/is given sudo/.test(task.refusal ?? ""), isRefused, lines);
  }
});

test("no folder of the host comes in through a link, and only the task that has one is refused", async () => {
  const host = new Project({ "a/instruction.md": "Private.", "a/workdir/secret.txt": "private" }).path;
  const throughSteps = folderWith({ "task.toml": '[[steps]]\nname = "a"' });
  symlinkSync(host, join(throughSteps, "steps"));
  assert.match((await read(throughSteps)).refusal ?? "", /steps is a link/);

  const throughSolution = folderWith({});
  symlinkSync(host, join(throughSolution, "solution"));
  assert.match((await read(throughSolution)).refusal ?? "", /solution is a link/);
});

test("a Terminal-Bench task may be linked into the project's tasks", async () => {
  const files = { "task.yaml": { instruction: "Do it." }, "run-tests.sh": "true", Dockerfile: "FROM base" };
  const set = new Project().path;
  symlinkSync(new Project(files).path, join(set, "linked"));
  const [task] = await findTasks(set, { isProjects: true });
  assert.deepEqual([task?.id, task?.refusal], ["linked", undefined]);
});

test("a broken task.toml is reported with its place, and a stray one is no task", async () => {
  await assert.rejects(findTasks(folderWith({ "task.toml": "\n[agent\n" })), /task\.toml:2:\d+: /);
  await assert.rejects(
    findTasks(folderWith({ "task.toml": '[agent]\ntimeout_sec = "soon"' })),
    /agent\.timeout_sec: expected a number/,
  );
  assert.deepEqual(await findTasks(new Project({ "tool/task.toml": "anything" }).path), []);
});
