import assert from "node:assert/strict";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { contentOf } from "../../src/catalog/files/files.ts";
import type { Grants } from "../../src/plan/grants.ts";
import { prepareRun } from "../../src/run/prepare/prepare.ts";
import { InputError } from "../../src/support/errors.ts";
import { promptRunner } from "../support/agents.ts";
import { markdownTask } from "../support/markdown-task.ts";
import { type Files, Project } from "../support/project.ts";

const PRIVATE = "private-canary-7731";
process.env.HOST_VALUE = PRIVATE;

const TASK = { prompt: "Do it.", checks: [{ file: "out.txt" }] };
const host = new Project({
  "secret.txt": PRIVATE,
  "secret.json": JSON.stringify({ const: PRIVATE }),
  "task.yaml": { ...TASK, prompt: PRIVATE },
  "harness.yaml": { run: PRIVATE },
  Dockerfile: `FROM ${PRIVATE}`,
  "solve.sh": PRIVATE,
}).path;
const RAN = join(host, "ran");
const at = (name: string) => join(host, name);

/** Definitions from elsewhere. `refused` is what the user is told; without it they load, and get nothing. */
interface Case {
  files?: Files;
  links?: Record<string, string>;
  grants?: Grants;
  refused?: RegExp;
}

const under = (folder: string, files: Files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));
const native = (fields: object = {}, files: Files = {}) =>
  under("tasks/set/a", { "task.yaml": { ...TASK, ...fields }, ...files });
const built = (Dockerfile: string) => native({}, { "image/Dockerfile": Dockerfile });
const harbor = (files: Files = {}) =>
  under("tasks/set/a", {
    "task.toml": "[environment]\nallow_internet = false",
    "instruction.md": "Do it.",
    "environment/Dockerfile": "FROM base\nARG HOST_VALUE",
    "tests/test.sh": "true",
    ...files,
  });
const composed = (main: object) => harbor({ "environment/docker-compose.yaml": { services: { main } } });
const harness = (fields: object, files: Files = {}) => ({
  ...native(),
  ...under("harnesses/theirs", { "harness.yaml": fields, ...files }),
});
const gaia = (file_name: string) => ({
  "tasks/set/metadata.jsonl": JSON.stringify({ task_id: "a", Question: "?", Level: 1, "Final answer": "1", file_name }),
});
const pawbench = (source: string) => ({
  "tasks/set/tasks/a.md": markdownTask({ workspace_files: [{ source, dest: "a" }] }),
  "tasks/set/assets/other": "",
});
const forge = {
  "tasks/set/pack.yaml": {
    pack: { name: "pack" },
    scenarios: [{ id: "a", input: "Do it.", allowed_tools: [{ name: "look" }], metrics: { tool_called: {} } }],
  },
};
const UP = "../".repeat(20);
const COMMIT = "0".repeat(40);

const CASES: Record<string, Case> = {
  "a task.yaml that is a link": { links: { "tasks/set/a/task.yaml": at("task.yaml") }, refused: /leads outside/ },
  "a link in a set to a folder of the host": { links: { "tasks/set/a": host }, refused: /leads outside/ },
  "a link among a task's files": { files: native(), links: { "tasks/set/a/workspace/a": at("secret.txt") } },
  ...Object.fromEntries(
    ["workspace", "grader", "solution", "image"].map((part): [string, Case] => [
      `a task's ${part} folder that is a link`,
      { files: native(), links: { [`tasks/set/a/${part}`]: host }, refused: /not a link/ },
    ]),
  ),
  "a Dockerfile that is a link": { files: native(), links: { "tasks/set/a/image/Dockerfile": at("Dockerfile") } },
  "a step named by a path": {
    files: native({ prompt: undefined, steps: [{ name: UP + host, prompt: "Go." }] }),
    refused: /steps\[0\]\.name/,
  },
  "a grader's script by a path": { files: native({ checks: [{ script: UP + at("solve.sh") }] }), refused: /script/ },
  "a schema's $ref to a file": {
    files: native({ checks: [{ answer: { schema: { $ref: `file://${at("secret.json")}` } } }] }),
    refused: /resolve reference/,
  },
  "a YAML tag that other parsers run": {
    files: { "tasks/set/a/task.yaml": `prompt: !!python/object/apply:os.system ["touch ${RAN}"]\nchecks: [file: a]` },
    refused: /prompt/,
  },
  "a variable or a command in a task's env": { files: native({ env: { A: `$HOST_VALUE $(touch ${RAN})` } }) },
  "a task that asks for the network": { files: native({ network: "public" }), refused: /--allow-network/ },
  "a task that needs a variable": { files: native({ host_env: { HOST_VALUE: "required" } }), refused: /--allow-env/ },
  "a task that would like a variable": { files: native({ host_env: { HOST_VALUE: "optional" } }) },
  "a task that writes its own grant": { files: native({ access: { network: { public: true } } }), refused: /access/ },
  "a variant of a task that its author has never seen": {
    files: { "tasks/set/a/task.yaml": { origin: { path: host, id: host.split("/").at(-1), digest: "0" } } },
    refused: /moved or changed/,
  },

  "RUN on the host's network": { files: built("FROM a\nRUN --network=host b"), refused: /RUN --network=host/ },
  "the same in disguise": {
    files: built('\ufeffFROM a\r\nonbuild run --mount=type=tmpfs \\\r\n# note\r\n --net\\\r\nwork="host" b'),
    refused: /RUN --network=host/,
  },
  "an insecure RUN": { files: built("FROM a\nRUN --security=insecure b"), refused: /--security=insecure/ },
  "a RUN with a device": { files: built("FROM a\nRUN --device=vendor/gpu b"), refused: /--device/ },
  "a RUN with the user's SSH agent": { files: built("FROM a\nRUN --mount=type=ssh,required b"), refused: /type=ssh/ },
  "a frontend": { files: built("#!/bin/sh\n#  SYNTAX = their/frontend\nFROM a"), refused: /their\/frontend/ },
  "a frontend named like Docker's": { files: built("# syntax=docker/dockerfile.evil/a\nFROM a"), refused: /frontend/ },
  "a frontend in JSON": { files: built('{"syntax": "their/frontend"}'), refused: /frontend/ },
  "Docker's own frontend": {
    files: built("# syntax=docker/dockerfile:1.7\nFROM a\nRUN --network=none b --network=host"),
  },
  "a side service's Dockerfile": {
    files: native({ services: { db: {} } }, { "services/db/Dockerfile": "FROM a\nRUN --network=host b" }),
    refused: /--network=host/,
  },
  "a separate verifier's Dockerfile": {
    files: harbor({
      "task.toml": '[verifier]\nenvironment_mode = "separate"',
      "tests/Dockerfile": "# syntax=a/b\nFROM a",
    }),
    refused: /frontend a\/b/,
  },

  ...Object.fromEntries(
    Object.entries({
      privileged: true,
      cap_add: ["SYS_ADMIN"],
      devices: ["/dev/kmsg"],
      pid: "host",
      security_opt: ["seccomp=unconfined"],
      network_mode: "host",
      volumes: [`${host}:/host`],
      env_file: at("secret.txt"),
      extends: { file: at("task.yaml"), service: "a" },
      secrets: ["a"],
    }).map(([key, value]): [string, Case] => [
      `Compose's ${key}`,
      { files: composed({ [key]: value }), refused: new RegExp(`uses ${key}`) },
    ]),
  ),
  "a Compose build on the host's network": {
    files: composed({ build: { network: "host" } }),
    refused: /build.network/,
  },
  "a Compose build of a folder of the host": { files: composed({ build: UP + host }), refused: /not in that file's/ },
  "Compose's variables and build arguments from the host": {
    files: composed({ environment: ["HOST_VALUE", "A=$HOST_VALUE"], build: { args: ["HOST_VALUE"] } }),
  },
  "a Harbor variable from the host": {
    files: harbor({ "task.toml": '[environment.env]\nA = "${HOST_VALUE}"' }),
    refused: /--allow-env HOST_VALUE/,
  },
  "a Harbor solution's variable from the host": {
    files: harbor({ "task.toml": '[solution.env]\nA = "${HOST_VALUE}"', "solution/solve.sh": "true" }),
    grants: { sealed: true },
  },
  "a Harbor folder that is a link": { files: harbor(), links: { "tasks/set/a/solution": host }, refused: /is a link/ },
  "a GAIA attachment by a path": { files: gaia(UP + at("secret.txt")), refused: /not the name of a file/ },
  "a GAIA attachment that is a link": {
    files: gaia("a"),
    links: { "tasks/set/a": at("secret.txt") },
    refused: /outside/,
  },
  "a PawBench asset by a path": { files: pawbench(UP + at("secret.txt")), refused: /leads outside/ },
  "a PawBench asset through a link": {
    files: pawbench("up/secret.txt"),
    links: { "tasks/set/assets/up": host },
    refused: /leads outside/,
  },
  "a PawBench task with code at its top level": {
    files: { "tasks/set/a.md": markdownTask().replace("import json", `open("${RAN}", "w"); import json`) },
  },
  "a Forge fixture that is a link": {
    files: forge,
    links: { "tasks/set/fixtures/look.json": at("secret.json") },
    refused: /leads outside/,
  },

  "a harness.yaml that is a link": {
    files: native(),
    links: { "harnesses/theirs/harness.yaml": at("harness.yaml") },
    refused: /leads outside/,
  },
  "a link among a harness's files": { files: harness({ run: "true" }), links: { "harnesses/theirs/a": host } },
  "a harness that extends a path": { files: harness({ extends: host }), refused: /no such harness/ },
  "a harness that asks for the network": { files: harness({ run: "true", network: "public" }), refused: /--allow-net/ },
  "an agent at an outside address": {
    files: harness({ agent: { http: "http://127.0.0.1:9" } }),
    refused: /--allow-net/,
  },
  "an agent in a folder of the host": {
    files: harness({ agent: { subprocess: "true", folder: host } }),
    grants: { allowRead: [`${host}-other`] },
    refused: /--allow-read \//,
  },
  "an agent in the project": { files: harness({ agent: { subprocess: "true", folder: "../.." } }) },
  "an agent in the project, for a harness that was cloned into it,": {
    files: harness({ agent: { subprocess: "true", folder: "../.." } }, { ".git/HEAD": "" }),
    refused: /--allow-read/,
  },
  ...Object.fromEntries(
    ["tasks/set", "results", ".git"].map((folder): [string, Case] => [
      `an agent in the project's ${folder}`,
      {
        files: {
          ...harness({ agent: { subprocess: "true", folder: `../../${folder}` } }),
          "results/a": "",
          ".git/a": "",
        },
        refused: /--allow-read/,
      },
    ]),
  ),
  "a link in a set to a task of the project": {
    files: { "all/a/task.yaml": TASK },
    links: { "tasks/set/a": "../../all/a" },
  },
  "an agent behind a link": {
    files: harness({ agent: { subprocess: "true", subfolder: "code" } }),
    links: { "harnesses/theirs/code": host },
    refused: /--allow-read/,
  },
  "an agent's requirements from the host": {
    files: harness({ agent: { python: "a" } }, { "requirements.txt": `-r ${UP}${at("secret.txt")}` }),
    refused: /has no file/,
  },
  "an agent's setup.py": {
    files: harness({ agent: { subprocess: "true", dependencies: [] } }, { "setup.py": `open("${RAN}", "w")` }),
  },
  ...Object.fromEntries(
    [`ext::touch ${RAN}`, `--upload-pack=touch ${RAN}`].map((git): [string, Case] => [
      `a repository at ${git.split("touch")[0]}`,
      { files: harness({ agent: { subprocess: "true", git, commit: COMMIT } }), refused: /agent\.git/ },
    ]),
  ),
};

/** All that the plan would put in a sandbox or a build, with every file's content, or else why there is no plan. */
async function outcomeOf({ files = {}, links = {}, grants }: Case): Promise<{ sent?: string; refusal?: string }> {
  const { path } = new Project({ ...promptRunner(), ...files });
  for (const [link, target] of Object.entries(links)) {
    mkdirSync(dirname(join(path, link)), { recursive: true });
    symlinkSync(target, join(path, link));
  }
  try {
    using run = await prepareRun({ project: path, ...grants });
    const { tasks, harnesses } = run.plan;
    for (const { access } of [...tasks, ...harnesses])
      assert.deepEqual([access?.network, access?.variables ?? []], [undefined, []]);
    const withContent = (_: string, value: { type?: string }) =>
      value?.type === "file" || value?.type === "inline" ? `${contentOf(value as never)}` : value;
    return { sent: JSON.stringify([tasks, harnesses], withContent) };
  } catch (error) {
    if (error instanceof InputError) return { refusal: error.message };
    throw error;
  }
}

for (const [name, given] of Object.entries(CASES)) {
  test(`${name} ${given.refused ? "is refused" : "gets nothing of the host"}`, async () => {
    const { sent = "", refusal = "" } = await outcomeOf(given);
    assert.match(refusal, given.refused ?? /^$/);
    assert.ok(!`${sent}${refusal}`.includes(PRIVATE));
    assert.ok(!existsSync(RAN));
  });
}

test("a folder that the user has granted is read, as is a task that they linked into their own", async () => {
  const files = harness({ agent: { subprocess: "true", folder: host } });
  assert.match((await outcomeOf({ files, grants: { allowRead: [dirname(host)] } })).sent ?? "", new RegExp(PRIVATE));
  assert.match((await outcomeOf({ links: { "tasks/mine": host } })).sent ?? "", new RegExp(PRIVATE));
});

test("a warm-up is not built with a folder that has not been granted", async () => {
  const install = { python: "3.12", warm: "true" };
  const project = new Project(harness({ agent: { subprocess: "true", folder: host }, install }));
  assert.match((await project.expect(2, "images")).stderr, /Grant it with --allow-read/);
});
