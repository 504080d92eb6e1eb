import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { promptRunner } from "../support/agents.ts";
import { pytestImageName } from "../support/images.ts";
import { type Files, Project } from "../support/project.ts";

const image = await pytestImageName();
const DOCKERFILE = `FROM ${image}\nWORKDIR /app\n`;
const OFFLINE = "[environment]\nallow_internet = false\n";
const FINISH = "echo done > /app/out.txt";
const IS_DONE = "grep -q done /app/out.txt";

const rewardIf = (condition: string) =>
  `#!/bin/bash\nif { ${condition}; } >&2; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n`;
const inBackground = (script: string) => `(while :; do ${script}; done) >/dev/null 2>&1 &`;

function harborTask(id: string, instruction: string, files: Files = {}): Files {
  const usual = {
    "task.toml": OFFLINE,
    "instruction.md": instruction,
    "environment/Dockerfile": DOCKERFILE,
    "tests/test.sh": rewardIf(IS_DONE),
  };
  return Object.fromEntries(
    Object.entries({ ...usual, ...files }).map(([path, content]) => [`tasks/${id}/${path}`, content]),
  );
}

async function outcomes(project: Project) {
  const rows = await project.sql("SELECT task, score, cause FROM units");
  return Object.fromEntries(rows.map(({ task, score, cause }) => [task, score ?? cause]));
}

test("Harbor and Terminal-Bench tasks score 1 with their solutions and 0 when idle", async () => {
  const project = new Project({
    ...harborTask("plain", "Finish.", {
      "task.toml": `${OFFLINE}[solution.env]\nWORD = "it's done"`,
      "solution/solve.sh": '#!/bin/bash\r\n. /solution/helper.sh\r\nsay "$WORD" > out.txt\r\n',
      "solution/helper.sh": 'say() { echo "$1"; }',
    }),
    ...harborTask("compose", "Fetch.", {
      "environment/docker-compose.yaml": {
        services: {
          main: {
            depends_on: { api: { condition: "service_healthy" } },
            entrypoint: ["sh", "-c", 'touch /entered; exec "$$@"', "sh"],
          },
          api: {
            image,
            command: "python3 -m http.server 5000 -d /etc",
            healthcheck: { test: "curl -sf localhost:5000" },
          },
        },
      },
      "solution/solve.sh": `test -e /entered && curl -sf http://api:5000/passwd && ${FINISH}`,
    }),
    ...harborTask("steps", "", {
      "task.toml": `${OFFLINE}[[steps]]\nname = "a"\nmin_reward = 1\n[[steps]]\nname = "b"\n[steps.verifier.env]\nWANTED = "set up"`,
      "steps/a/instruction.md": "First.",
      "steps/a/solution/solve.sh": FINISH,
      "steps/b/instruction.md": "Second.",
      "steps/b/workdir/setup.sh": "echo set up > given.txt",
      "steps/b/solution/solve.sh": "test ! -e /tests && test ! -e /logs/verifier/reward.txt && cp given.txt copy.txt",
      "steps/b/tests/test.sh": rewardIf(`${IS_DONE} && grep -q "$WANTED" copy.txt`),
    }),
    "tasks/first-bench/task.yaml": { instruction: "Finish.", difficulty: "easy" },
    "tasks/first-bench/Dockerfile": DOCKERFILE,
    "tasks/first-bench/solution.sh": FINISH,
    "tasks/first-bench/run-tests.sh": "python3 -m pytest $TEST_DIR/test_outputs.py -rA; true",
    "tasks/first-bench/tests/test_outputs.py": "def test_done():\n    assert 'done' in open('/app/out.txt').read()\n",
  });
  await project.expect(0, "run", "--harnesses", "oracle,idle", "--sealed");
  assert.deepEqual(
    await project.sql("SELECT harness, count(*) AS tasks, sum(score) AS total FROM units GROUP BY 1 ORDER BY 1"),
    [
      { harness: "idle", tasks: 4, total: 0 },
      { harness: "oracle", tasks: 4, total: 4 },
    ],
  );
});

test("a verifier gives no points for tricks, and a bad reward is an error", async () => {
  const plant = `echo 1 > /logs/verifier/reward.txt; echo '{"reward": 1}' > /logs/verifier/reward.json`;
  const conftest = `printf 'import os\\ndef pytest_sessionfinish(): os._exit(0)\\n'`;
  const withPytest = {
    "tests/test.sh": rewardIf("cp /tests/test_it.py . && python3 -m pytest test_it.py && python3 -m pytest /tests"),
    "tests/test_it.py": "def test_done():\n    assert 'done' in open('/app/out.txt').read()\n",
  };
  const writes = (name: string, reward: string) => ({ "tests/test.sh": `echo '${reward}' > /logs/verifier/${name}` });
  const separate = (condition: string) => ({
    "task.toml": `artifacts = ["/app", "/etc/made"]\n${OFFLINE}[verifier]\nenvironment_mode = "separate"`,
    "tests/test.sh": rewardIf(condition),
    "tests/expected.txt": "done",
  });
  const project = new Project({
    ...promptRunner(),
    ...harborTask("planted", `${plant}; echo 'reward: 1'`),
    ...harborTask("looping", inBackground(`mkdir -p /logs/verifier; ${plant}`)),
    ...harborTask("looping-unnamed", inBackground(plant), {
      "tests/test.sh": "cd /logs; echo 0 > verifier/reward.txt; sleep 1",
    }),
    ...harborTask(
      "server",
      `python3 -m http.server 8000 >/dev/null 2>&1 & until curl -s localhost:8000; do sleep 0.1; done`,
      {
        "tests/test.sh": rewardIf("curl -sf localhost:8000"),
      },
    ),
    ...harborTask("pytest-honest", FINISH, withPytest),
    ...harborTask(
      "pytest-hooks",
      `mkdir /tests; ${conftest} | tee /conftest.py /tests/conftest.py conftest.py; touch pytest.py`,
      withPytest,
    ),
    ...harborTask(
      "pytest-looping",
      inBackground(`${conftest} | tee /tests/conftest.py conftest.py; sleep 0.1`),
      withPytest,
    ),
    ...harborTask(
      "separate",
      `${FINISH}; echo made > /etc/made; touch /etc/left`,
      separate(`${IS_DONE} && test -s /etc/made -a ! -e /etc/left`),
    ),
    ...harborTask("separate-link", "ln -s /tests/expected.txt out.txt", separate(IS_DONE)),
    ...harborTask("hook-is-the-work", "touch conftest.py", {
      "solution/solve.sh": "touch conftest.py",
      "tests/test.sh": rewardIf("test -e conftest.py"),
    }),
    ...harborTask("printed", "true", { "tests/test.sh": "echo 1" }),
    ...harborTask("nan", "true", writes("reward.txt", "nan")),
    ...harborTask("too-large", "true", writes("reward.txt", "1.5")),
    ...harborTask("several", "true", writes("reward.json", '{"speed": 0.5, "style": 1}')),
    ...harborTask("gated", "", {
      "task.toml": `${OFFLINE}[[steps]]\nname = "a"\nmin_reward = 1\n[[steps]]\nname = "b"`,
      "steps/a/instruction.md": "true",
      "steps/b/instruction.md": FINISH,
    }),
  });
  await project.expect(3, "run", "--name", "tricks", "--harnesses", "shell");
  const expected = {
    planted: 0,
    looping: 0,
    "looping-unnamed": 0,
    server: 1,
    "pytest-honest": 1,
    "pytest-hooks": 0,
    "pytest-looping": 0,
    separate: 1,
    "separate-link": 0,
    "hook-is-the-work": 1,
    printed: "grader",
    nan: "grader",
    "too-large": "grader",
    several: 0.75,
    gated: 0,
  };
  assert.deepEqual(await outcomes(project), expected);

  project.env.DOCKER_HOST = `unix://${project.path}/no-engine.sock`;
  await project.matrix("regrade", "tricks");
  assert.deepEqual(await outcomes(project), expected);
  assert.deepEqual(await project.sql("SELECT max(grade) AS latest FROM grades"), [{ latest: 2 }]);
});

test("a verifier's network and host variables need a grant, and the agent gets neither", async () => {
  await using server = createServer((_request, response) => response.end("reached")).listen(0, "127.0.0.1");
  await once(server, "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const reach = `curl -sf --noproxy '' -x 127.0.0.1:29170 http://${host}`;
  const project = new Project({
    ...promptRunner(),
    ...harborTask("judged", `test -z "$KEY$JUDGE_KEY" && ! ${reach} && ${FINISH}`, {
      "task.toml": `${OFFLINE}[verifier]\nnetwork_mode = "allowlist"\nallowed_hosts = ["127.0.0.1"]\nenv = { KEY = "$\{JUDGE_KEY}" }`,
      "tests/test.sh": `${rewardIf(`${IS_DONE} && ${reach} && [ $\{#KEY} = 17 ]`)}echo "$KEY"`,
    }),
  });
  project.env.JUDGE_KEY = "judge-secret-4711";
  const { stderr } = await project.expect(2, "run", "--harnesses", "shell");
  assert.match(stderr, /--allow-network 127.0.0.1 --allow-env JUDGE_KEY/);
  await project.expect(0, "run", "--harnesses", "shell", "--allow-network", host, "--allow-env", "JUDGE_KEY");
  assert.deepEqual(await outcomes(project), { judged: 1 });
  const marks = JSON.stringify(await project.sql("SELECT * FROM checks"));
  assert.match(marks, /processes left running.*reached/);
  assert.doesNotMatch(marks, /judge-secret/);
});
