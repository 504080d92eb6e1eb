/** Imported tasks run with the user, shell, folder and verdict that their own runners give them. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { promptRunner } from "../support/agents.ts";
import { pytestImageName } from "../support/images.ts";
import { type Files, Project } from "../support/project.ts";

const image = await pytestImageName(
  "RUN apt-get install -y --no-install-recommends tmux",
  "RUN groupadd crew && useradd -m -s /bin/bash -G crew alice && echo secret > /root/secret",
  "WORKDIR /app",
  "RUN chmod 777 /app",
);

const inFolder = (id: string, files: Files): Files =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`tasks/${id}/${path}`, content]));
const dockerfile = (...lines: string[]) => [`FROM ${image}`, ...lines].join("\n");

const isRunning = (seconds: number) => `grep -aqs '^sleep.${seconds}' /proc/[0-9]*/cmdline`;
const SERVE_AND_HANG = "setsid -f sleep 901; (sleep 902 &); nohup sleep 903 & sleep 904; touch late";
const ONLY_SERVERS_RUN = `${[901, 902, 903].map(isRunning).join(" && ")} && ! ${isRunning(904)} && [ ! -e late ]`;

async function scores(project: Project) {
  const rows = await project.sql("SELECT task, score, cause FROM units");
  return Object.fromEntries(rows.map(({ task, score, cause }) => [task, score ?? cause]));
}

/** Its tests print a summary that says whether a shell condition holds. */
function firstForm(id: string, condition: string, fields: object = {}, files: Files = {}): Files {
  return inFolder(id, {
    "task.yaml": { instruction: "true", ...fields },
    Dockerfile: dockerfile(),
    "run-tests.sh": `echo '= short test summary info ='; if ${condition}; then echo PASSED it; else echo FAILED it; fi`,
    ...files,
  });
}

function harbor(id: string, condition: string, toml = "", files: Files = {}): Files {
  return inFolder(id, {
    "task.toml": toml,
    "instruction.md": "true",
    "environment/Dockerfile": dockerfile(),
    "tests/test.sh": `#!/bin/sh\nif ${condition}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt`,
    ...files,
  });
}

test("a first Terminal-Bench task has its runner's users, shells and verdict", async () => {
  const pytest = (id: string, script: string, body = "") =>
    firstForm(
      id,
      "",
      {},
      {
        "run-tests.sh": `cd /tests\n${script}`,
        "tests/t.py": `def test_good(): pass\ndef test_bad(): assert 0\n${body}`,
      },
    );
  const asAlice = (...lines: string[]) => ({ Dockerfile: dockerfile("USER alice", ...lines) });
  const summary = "= short test summary info =\\nPASSED t.py::test_bad";
  const project = new Project({
    ...promptRunner(),
    ...pytest("failing-then-passing", "pytest-3 t.py -k bad -rA; pytest-3 t.py -k good -rA"),
    ...pytest("no-summary", "pytest-3 t.py -k good"),
    ...pytest("other-user", "sleep 999 & su alice -c 'pytest-3 t.py -k good -rA --color=yes' > /dev/stderr"),
    ...pytest("forged-after", "pytest-3 t.py -rA", `import atexit; atexit.register(print, "${summary}")`),
    ...pytest("forged-instead", "pytest-3 t.py -rA -s", `import os; print("${summary}", flush=True); os._exit(0)`),
    ...firstForm(
      "root-tests",
      '[ "$(cat /root/secret) $HOME $(cat seen)" = "secret /root alice crew /home/alice" ]',
      { instruction: "echo $(id -Gn) $HOME > seen; touch /agent-logs/log || rm seen" },
      asAlice(),
    ),
    ...firstForm(
      "start-up-files",
      '[ "$(cat /app/seen) $LATER $PWD" = "profile bashrc /app later /srv" ]',
      { instruction: "echo $P $B $MATRIX_WORKSPACE > seen; echo 'export LATER=later; cd /srv' >> ~/.bashrc" },
      {
        Dockerfile: dockerfile(
          "RUN echo 'export P=profile' > ~/.profile",
          `RUN echo '[ "$PS1" ] && export B=bashrc MATRIX_WORKSPACE=lost' > ~/.bashrc`,
        ),
      },
    ),
    ...firstForm(
      "same-shell",
      '[ "$(id -un) $EARLY $LATER" = "alice early " ]',
      { instruction: "echo 'export LATER=later' >> ~/.bashrc", run_tests_in_same_shell: true },
      asAlice("RUN echo 'export EARLY=early' >> ~/.bashrc"),
    ),
    ...firstForm("hung", ONLY_SERVERS_RUN, { instruction: SERVE_AND_HANG, max_agent_timeout_sec: 5 }),
    ...firstForm("image-command", "[ -e /app/started ]", {}, { Dockerfile: dockerfile("CMD touch started") }),
  });
  await project.expect(0, "run", "--harnesses", "shell", "--sealed");
  assert.deepEqual(await scores(project), {
    "failing-then-passing": 0,
    "no-summary": 0,
    "other-user": 1,
    "forged-after": 0,
    "forged-instead": 0,
    "root-tests": 1,
    "start-up-files": 1,
    "same-shell": 1,
    hung: 1,
    "image-command": 1,
  });
});

test("each runner's oracle is followed: typed keys, a shared solution, and its variables", async () => {
  const project = new Project({
    ...firstForm(
      "typed",
      '[ "$WORD $PWD" = "it\'s typed /srv" ]',
      { run_tests_in_same_shell: true },
      {
        Dockerfile: dockerfile("RUN echo 'alias ask=\"read -r WORD\"' >> ~/.bashrc"),
        "solution.yaml": [
          { command: "ask" },
          { command: "it's ", append_enter: false },
          { command: "typed" },
          { command: "export WORD; cd /srv\n", append_enter: false, block: true },
        ],
      },
    ),
    ...harbor("shared", '[ "$(cat seen)" = noninteractive ]', '[[steps]]\nname = "a"', {
      "steps/a/instruction.md": "First.",
      "solution/solve.sh": "echo $DEBIAN_FRONTEND > seen",
    }),
  });
  await project.expect(0, "run", "--harnesses", "oracle", "--sealed");
  assert.deepEqual(await scores(project), { typed: 1, shared: 1 });
});

test("a Harbor task has its runner's users, folders and files, and its servers outlive the time limit", async () => {
  const project = new Project({
    ...promptRunner(),
    ...harbor("out-of-time", ONLY_SERVERS_RUN, "[agent]\ntimeout_sec = 5", { "instruction.md": SERVE_AND_HANG }),
    ...harbor(
      "compose-user",
      '[ "$(id -un) $PWD $(cat /app/entered)" = "alice /srv alice" ]',
      '[agent]\nuser = "root"\n[environment]\nworkdir = "/srv"',
      {
        "environment/docker-compose.yaml": {
          services: { main: { user: "alice", command: "sh -c 'id -un > entered'" } },
        },
      },
    ),
    ...harbor("step-set-up", '[ "$(cat seen)" = "alice crew" ]', '[agent]\nuser = "alice"\n[[steps]]\nname = "a"', {
      "steps/a/instruction.md": "true",
      // A broken pipe must end `yes` by its signal, as it does for a user without groups.
      "steps/a/workdir/setup.sh": "yes | true; [ $PIPESTATUS = 141 ] && id -Gn > seen",
    }),
    ...harbor("bash-env", 'echo "$WORD" >&2 && grep -qx read /logs/verifier/test-stdout.txt', "", {
      "environment/Dockerfile": dockerfile("RUN echo 'export WORD=read' > /etc/start", "ENV BASH_ENV=/etc/start"),
    }),
    ...harbor("image-tests", '[ "$(cat /tests/a/* /tests/soft | xargs)" = "baked baked baked" ]', "", {
      "environment/Dockerfile": dockerfile(
        "RUN mkdir -p /tests/a && cd /tests && echo baked | tee test.sh a/file && ln a/file a/hard && ln -s a/file soft",
      ),
      "instruction.md": "echo changed | tee /tests/a/file /tests/a/new",
    }),
    ...inFolder("prebuilt", {
      "task.toml": `[environment]\ndocker_image = "${image}"`,
      "instruction.md": "true",
      "environment/data/given.txt": "1",
      "tests/test.sh": "cat /app/data/given.txt > /logs/verifier/reward.txt",
    }),
  });
  await project.expect(0, "run", "--harnesses", "shell", "--sealed");
  const expected = {
    "out-of-time": 1,
    "compose-user": 1,
    "step-set-up": 1,
    "bash-env": 1,
    "image-tests": 1,
    prebuilt: 1,
  };
  assert.deepEqual(await scores(project), expected);
});
