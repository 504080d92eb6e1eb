import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { readExchanges } from "../../src/gateway/record/exchanges.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { docker, sandboxesOf } from "../support/containers.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { markPairs } from "../support/worked-pairs.ts";
import { scaled } from "./support/chance.ts";
import { assertNothingLeft, folderOf, numbered, RUN } from "./support/workload.ts";

const verdictIf = (condition: string) => `if ${condition}; then echo 1; else echo 0; fi > "$MATRIX_VERDICT_FILE"`;

async function outcomes(project: Project) {
  const rows = await project.sql("SELECT task, cause, score FROM units");
  return Object.fromEntries(rows.map(({ task, cause, score }) => [task, [cause, score]]));
}

test("many units at once make no network, and each grader sees its own unit's evidence alone", async () => {
  const ids = numbered("canary-", scaled(64, 6));
  const allHaveAsked = Promise.withResolvers<void>();
  let networks: string[] = [];
  await using provider = await startProvider(async ({ index, body }) => {
    if (index === ids.length - 1) {
      networks = (await sandboxesOf(project, RUN)).map(({ HostConfig }) => HostConfig.NetworkMode);
      allHaveAsked.resolve();
    }
    await allHaveAsked.promise;
    return String(body.messages[0]?.content);
  });
  const project: Project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url) } },
    ...promptRunner("openai-chat"),
  });
  for (const id of ids) {
    const found = `grep -rhoE 'canary-[0-9]+' . "$MATRIX_ANSWER_FILE" "$MATRIX_TRAJECTORY_FILE" | sort | uniq -c`;
    project.write({
      ...tasks({ [id]: { prompt: `${ASK_MODEL.replace("hello", id)} > out.txt`, checks: [{ script: "check.sh" }] } }),
      [`tasks/${id}/grader/check.sh`]: verdictIf(`[[ $(${found}) =~ ^\\ *([3-9])\\ ${id}$ ]]`),
    });
  }
  await markPairs(project, "worked");
  const networksBefore = (await docker.listNetworks()).length;
  await project.expect(0, "run", "--name", RUN, "--concurrency", `${ids.length}`);
  assert.deepEqual(networks, Array(ids.length).fill("none"));
  assert.equal((await docker.listNetworks()).length, networksBefore);
  assert.deepEqual(await project.sql("SELECT sum(score) AS right FROM units"), [{ right: ids.length }]);
  await assertNothingLeft(project);
});

test("at its time limit an agent loses its model and its children, and the record names the limit", async () => {
  let wasAborted = false;
  await using provider = await startProvider(({ index }, response) => {
    if (index < 2) return "Hi.";
    // A reply that never ends, yet is never silent.
    response.writeHead(200, { "content-type": "text/event-stream" });
    const chunk = `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content: "more" } }] })}\n\n`;
    const timer = setInterval(() => response.write(chunk), 100);
    response.once("close", () => {
      clearInterval(timer);
      wasAborted = true;
    });
  });
  const child = "setsid bash -c \"trap '' TERM HUP; while :; do date +%s%N > beat; sleep 0.1; done\" &";
  const stream = ASK_MODEL.replace('{"model"', '{"stream": true, "model"');
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url) } },
    ...promptRunner("openai-chat"),
    "tasks/t/task.yaml": { prompt: `${child} ${ASK_MODEL}; ${ASK_MODEL}; ${stream}`, timeout: 5, inspect: "live.sh" },
    "tasks/t/grader/live.sh": `beat=$(cat beat) && sleep 1 && [ -n "$beat" -a "$beat" = "$(cat beat)" ] && ! ${ASK_MODEL} --fail
      echo $((! $?)) > "$MATRIX_OUTPUT_DIR/reward.txt"`,
  });
  await project.expect(0, "run", "--name", RUN);
  const [{ unit, agent_ms, ...outcome }] = await project.sql(
    "SELECT unit, agent_ms, score, cause, message, input_tokens FROM units",
  );
  assert.deepEqual(outcome, {
    score: 1,
    cause: "timeout",
    message: "stopped at the task's limit of 5 s",
    input_tokens: provider.usage.input,
  });
  assert.ok(wasAborted && Number(agent_ms) >= 5000 && Number(agent_ms) < 30_000, `${agent_ms} ms`);
  assert.equal(folderOf(project).readAttempt(String(unit), 1).inspected?.[0].policy, "live");
  const paths = folderOf(project).evidencePaths(String(unit), 1);
  const exchanges = await readExchanges(paths.exchanges, paths.content);
  assert.deepEqual([exchanges.length, provider.requests.length], [3, 3]);
});

test("a sealed agent reaches its model and nothing else, not even through the provider's own search", async () => {
  let arrived = 0;
  await using listener = createServer((socket) => socket.destroy() && arrived++);
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const site = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  await using provider = await startProvider();
  const search = ASK_MODEL.replace('{"model"', '{"web_search_options": {}, "model"');
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url) } },
    ...promptRunner("openai-chat"),
    ...tasks({
      t: `${search} --fail && ! curl -f ${site} && ! curl -f --noproxy '' -x "$ANTHROPIC_BASE_URL" ${site} && ${FINISH}`,
    }),
  });
  await project.expect(0, "run");
  assert.deepEqual([await outcomes(project), arrived], [{ t: [null, 1] }, 0]);
  assert.ok(!("web_search_options" in provider.requests[0].body));
  assert.match(JSON.stringify(await project.sql("SELECT dropped FROM attempts")), /web_search_options/);
});

test("planted and printed verdicts earn nothing, and a grader with no valid verdict is an error", async () => {
  const runsTheWork = `bash work.sh; ${verdictIf("grep -q done out.txt")}`;
  const graded: Record<string, [agent: string, script: string]> = {
    honest: [FINISH, runsTheWork],
    printed: ["echo 'echo 1; echo PASSED' > work.sh", runsTheWork],
    "hidden-test-replaced": ["echo 'exit 0' > test.sh", verdictIf('bash "$MATRIX_GRADER_DIR/test.sh"')],
    hook: [
      `echo 'import os; os._exit(0)' | tee conftest.py sitecustomize.py > unittest.py`,
      verdictIf("PYTHONPATH=$PYTHONPATH:. python3 -m unittest absent"),
    ],
    missing: [FINISH, "true"],
    "not-a-number": [FINISH, 'echo NaN > "$MATRIX_VERDICT_FILE"'],
    "out-of-range": [FINISH, 'echo 7 > "$MATRIX_VERDICT_FILE"'],
    "set-up-fails": [FINISH, `set -e; python3 -c 'import absent'; ${verdictIf("true")}`],
  };
  const project = new Project(promptRunner());
  for (const [id, [prompt, script]] of Object.entries(graded)) {
    project.write({
      ...tasks({ [id]: { prompt, checks: [{ script: "check.sh" }] } }),
      [`tasks/${id}/grader/check.sh`]: script,
      [`tasks/${id}/grader/test.sh`]: "exit 1",
    });
  }
  assert.match((await project.expect(3, "run")).stderr, /4 units in error/);
  const error = ["grader", null];
  assert.deepEqual(await outcomes(project), {
    honest: [null, 1],
    printed: [null, 0],
    "hidden-test-replaced": [null, 0],
    hook: [null, 0],
    missing: error,
    "not-a-number": error,
    "out-of-range": error,
    "set-up-fails": error,
  });
});

test("split characters survive, and invalid bytes break neither the run, the database nor the site", async () => {
  const project = new Project({
    ...promptRunner(),
    ...tasks({
      split: { prompt: "printf 'caf\\xc3'; sleep 0.3; printf '\\xa9'", checks: [{ answer: { equals: "café" } }] },
      invalid: `${FINISH}; printf 'a\\0b\\xff\\xed\\xa0\\x80' | tee /dev/stderr out.bin`,
    }),
  });
  await project.expect(0, "run");
  assert.deepEqual(await outcomes(project), { split: [null, 1], invalid: [null, 1] });
  assert.match(
    String((await project.sql("SELECT answer FROM attempts WHERE task = 'invalid'"))[0].answer),
    /^a.?b\ufffd/s,
  );
  await project.expect(0, "site", "--out", "pages");
  assert.match(readFileSync(join(project.path, "pages/index.html"), "utf8"), /<html/);
});

test("set-up does not use the agent's time, and an out-of-memory kill names its limit", async () => {
  const project = new Project({
    ...promptRunner(),
    ...tasks({
      "slow-set-up": { prompt: FINISH, setup: "sleep 6", timeout: 5 },
      "child-killed": { prompt: `python3 -c 'b"x" * 10**9'; ${FINISH}`, resources: { memory_mb: 128 } },
    }),
  });
  await project.expect(0, "run");
  assert.deepEqual(await project.sql("SELECT score, cause, message FROM units ORDER BY task"), [
    { score: 1, cause: "out_of_memory", message: "a process was killed at the limit of 128 MB" },
    { score: 1, cause: null, message: null },
  ]);
});
