import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { containersOf, docker } from "../support/containers.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

async function outcomes(project: Project, by = "task") {
  const rows = await project.sql(`SELECT ${by} AS key, status, cause, score FROM units`);
  return Object.fromEntries(rows.map(({ key, ...outcome }) => [key, Object.values(outcome)]));
}

test("whatever an agent does to itself, it is scored on what it left", async () => {
  const project = new Project({
    ...promptRunner(),
    ...tasks({
      passes: FINISH,
      fails: "true",
      crashes: `${FINISH}; exit 3`,
      "times-out": { prompt: `${FINISH}; trap '' TERM; sleep 999`, timeout: 3 },
      "too-late": { prompt: `(sleep 6; ${FINISH}) & sleep 999`, timeout: 1 },
      "runs-out-of-memory": { prompt: `${FINISH}; python3 -c 'b"x" * 10**9'`, resources: { memory_mb: 128 } },
      "fills-shared-memory": {
        prompt: `${FINISH}; head -c 60M /dev/zero > /dev/shm/x; python3 -c 'b"x" * 10**9'`,
        resources: { memory_mb: 64 },
      },
      "deletes-its-workspace": `${FINISH}; rm -rf /workspace`,
    }),
  });
  const { stdout } = await project.expect(0, "run", "--name", "own");
  assert.deepEqual(await outcomes(project), {
    passes: ["scored", null, 1],
    fails: ["scored", null, 0],
    crashes: ["scored", "crash", 1],
    "times-out": ["scored", "timeout", 1],
    "too-late": ["scored", "timeout", 0],
    "runs-out-of-memory": ["scored", "out_of_memory", 1],
    "fills-shared-memory": ["scored", "out_of_memory", 1],
    "deletes-its-workspace": ["scored", null, 0],
  });
  assert.match(stdout, /careful.*scripted/);
  assert.ok(existsSync(join(project.path, "results/matrix.duckdb")));
  assert.deepEqual(await containersOf(project, "own"), []);
});

test("the answer is the answer file, else the model's last text, else stdout", async () => {
  await using provider = await startProvider(() => "from the model");
  const answering = (prompt: string, equals: string) => ({
    prompt: `echo from stdout; ${prompt}`,
    checks: [{ answer: { equals } }],
  });
  const project = new Project({
    "models.yaml": { models: { remote: remoteModel(provider.url) } },
    ...promptRunner(),
    ...tasks({
      file: answering(`${ASK_MODEL}; echo from the file > "$MATRIX_ANSWER_FILE"`, "from the file"),
      model: answering(ASK_MODEL, "from the model"),
      stdout: answering("true", "from stdout"),
    }),
  });
  await project.expect(0, "run");
  assert.deepEqual(await project.sql("SELECT DISTINCT score FROM units"), [{ score: 1 }]);
});

test("an agent gets its prompt and files whole, and nothing that is hidden or the host's", async () => {
  const prompt = `--${"é🙂 $(x) ".repeat(90_000)}`;
  const project = new Project({
    "harnesses/probe/harness.yaml": { run: 'bash "$MATRIX_HARNESS_DIR/probe.sh"', api: "none" },
    "harnesses/probe/.env": "KEY=canary-7f3a",
    "harnesses/probe/probe.sh": [
      'cp "$MATRIX_PROMPT_FILE" prompt.txt; ./tool > tool.txt; od -An -c data.csv > data.txt',
      'found=$(env | grep canary-7f3[a]; grep -rls canary-7f3[a] /opt/matrix/unit "$MATRIX_HARNESS_DIR" /workspace /tmp /root)',
      'echo "found: [$found]" > probe.txt; pwd > pwd.txt',
    ].join("\r\n"),
    "tasks/t/workspace/data.csv": "a\r\n",
    "tasks/t/workspace/tool": "#!/bin/sh\necho ran\n",
    "tasks/t/solution/solve.sh": "echo canary-7f3a",
    "tasks/t/grader/expected.txt": "canary-7f3a",
    "tasks/t/task.yaml": {
      prompt,
      checks: [
        { file: "prompt.txt", equals: prompt },
        { file: "probe.txt", equals: "found: []" },
        { file: "tool.txt", equals: "ran" },
        { file: "data.txt", contains: "\\r" },
        { file: "pwd.txt", equals: "/workspace" },
      ],
    },
  });
  await execa("chmod", ["+x", join(project.path, "tasks/t/workspace/tool")]);
  project.env = { HOST_SECRET: "canary-7f3a" };
  await project.expect(0, "run");
  assert.deepEqual(await project.sql("SELECT name, detail FROM checks WHERE NOT passed"), []);
});

test("usage and cost are the provider's own, the model is pinned, and the key stays on the host", async () => {
  const key = "sk-canary-51d0c2e9b7";
  await using provider = await startProvider(({ headers }) => ({
    text: `Your key is ${headers.authorization}`,
    usage: { input: 1000, output: 100 },
  }));
  const settings = { api_key_env: "REAL_KEY", price: { input: 2, output: 10 }, params: { temperature: 0 } };
  const project = new Project({
    "models.yaml": { models: { remote: remoteModel(provider.url, settings) } },
    ...promptRunner("openai-chat"),
    ...tasks({ t: `${ASK_MODEL} > first.txt; ${ASK_MODEL}; cat /proc/*/environ > env.txt; ${FINISH}` }),
  });
  project.env = { REAL_KEY: key };
  const { stdout, stderr } = await project.expect(0, "run");
  assert.deepEqual(
    await project.sql("SELECT score, input_tokens, output_tokens, round(cost_usd, 9) AS cost FROM units"),
    [{ score: 1, input_tokens: 2000, output_tokens: 200, cost: 0.006 }],
  );
  assert.partialDeepStrictEqual(provider.requests[0], {
    headers: { authorization: `Bearer ${key}` },
    body: { model: "pinned", temperature: 0 },
  });
  assert.equal((await execa("grep", ["-rl", key, project.path], { reject: false })).stdout, "");
  assert.ok(!`${stdout}${stderr}`.includes(key));
});

test("a fault that is not the agent's is an error with no score, and the others go on", async () => {
  await using provider = await startProvider(({ body }) =>
    body.model === "down" ? { status: 500 } : body.model === "hung" ? undefined : "Hi.",
  );
  const models = Object.fromEntries(
    ["up", "down", "hung"].map((model) => [model, remoteModel(provider.url, { model })]),
  );
  const project = new Project({
    "models.yaml": { models },
    ...promptRunner("openai-chat"),
    "harnesses/broken/harness.yaml": { run: `${FINISH}; echo no module named agent >&2` },
    "harnesses/needy/harness.yaml": { run: FINISH, needs: ["bash", "ffmpeg"] },
    ...tasks({ t: { prompt: `${FINISH}; ${ASK_MODEL}`, timeout: 5 } }),
  });
  const { stderr } = await project.expect(3, "run", "--name", "faults");
  assert.partialDeepStrictEqual(await outcomes(project, "model || ' ' || harness"), {
    "up shell": ["scored", null, 1],
    "down shell": ["error", "provider", null],
    "hung shell": ["error", "provider", null],
    "up broken": ["error", "harness", null],
    "up needy": ["error", "image", null],
  });
  assert.match(stderr, /"broken" never called its model.*\n +no module named agent/);
  assert.match(stderr, /"needy" needs ffmpeg, which the image of the task "t" lacks/);
  assert.match(stderr, /8 units in error, 0 pending. To resume: matrix run --name faults/);
});

test("a harness that keeps failing to reach its model stops being scheduled", async () => {
  const project = new Project({
    ...promptRunner("openai-chat"),
    "harnesses/broken/harness.yaml": { run: "exit 1" },
    ...tasks({ t: `${ASK_MODEL}; ${FINISH}` }),
  });
  await project.expect(3, "run", "--repeats", "5", "--concurrency", "1");
  assert.deepEqual(await project.sql("SELECT harness, status, count(*) AS n FROM units GROUP BY ALL ORDER BY ALL"), [
    { harness: "broken", status: "error", n: 3 },
    { harness: "broken", status: "pending", n: 2 },
    { harness: "shell", status: "scored", n: 5 },
  ]);
});

test("a slow provider does not hold up another", async () => {
  const fastIsDone = Promise.withResolvers<string>();
  await using slow = await startProvider(() => fastIsDone.promise);
  await using fast = await startProvider(({ index }) => {
    if (index === 5) fastIsDone.resolve("At last.");
    return "Hi.";
  });
  const project = new Project({
    "models.yaml": { models: { slow: remoteModel(slow.url), fast: remoteModel(fast.url) } },
    ...promptRunner("openai-chat"),
    ...tasks({ t: { prompt: `${ASK_MODEL}; ${FINISH}`, timeout: 60 } }),
  });
  await project.expect(0, "run", "--repeats", "6", "--concurrency", "2");
});

test("a task's own image leaves no volume, and a run records what could change a score", async () => {
  const project = new Project({
    ...promptRunner(),
    ...tasks({
      t: 'grep " /data " /proc/self/mountinfo; [ "$FLAVOUR $(id -un)" = "mint nobody" ] && echo done > out.txt',
    }),
    "tasks/t/image/Dockerfile": `FROM ${process.env.MATRIX_BASE_IMAGE || "debian:bookworm-slim"}\nENV FLAVOUR=mint NODE_OPTIONS=--bad\nVOLUME /data\nUSER nobody\nENTRYPOINT ["false"]\n`,
  });
  await project.expect(0, "run", "--name", "own-image");
  const [{ unit, score }] = await project.sql("SELECT unit, score FROM units");
  assert.equal(score, 1);

  const { agent, provenance } = JSON.parse(
    readFileSync(join(project.path, `results/runs/own-image/records/${unit}.1.attempt.json`), "utf8"),
  );
  const [volume] = agent.stdout.text.match(/[0-9a-f]{64}/);
  await assert.rejects(docker.getVolume(volume).inspect(), { statusCode: 404 });
  assert.equal((await docker.getImage(provenance.image.name).inspect()).Id, provenance.image.id);
  assert.match(
    `${provenance.modelDigest} ${provenance.harnessDigest} ${provenance.taskDigest} ${provenance.engine}`,
    /^([0-9a-f]{16} ){3}Docker \d+/,
  );
});
