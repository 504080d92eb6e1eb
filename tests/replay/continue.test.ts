import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { FINISH, tasks } from "../support/agents.ts";
import { until } from "../support/containers.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { commandDue, KEY, lines, loopProject, perform } from "./support.ts";

const SPEND = `
  SELECT task, score, attempt, steps, input_tokens, round(cost_usd * 100) AS cents, round(abandoned_cost_usd * 100) AS abandoned
  FROM units ORDER BY task`;

test("after an outage a unit goes on from its recording, as if never cut off, or starts afresh if that diverges", async () => {
  let isDown = true;
  let answered = 0;
  await using provider = await startProvider(async (request) => {
    const command = commandDue(request);
    if (command?.endsWith("# outage") && isDown) return { status: 503 };
    if (command?.endsWith("# slow")) await sleep(2000);
    answered++;
    return perform(command);
  });
  const cut = `${FINISH} # outage`;
  const project = new Project({
    ...loopProject(provider.url),
    ...tasks({
      steady: lines("date +%s%N # slow", "echo two", cut),
      two_steps: { steps: [{ prompt: "echo one > one.txt" }, { prompt: lines("cat one.txt", cut) }] },
      fickle: lines("od -An -N6 -tu1 /dev/urandom", "echo two", cut),
    }),
  });
  project.env = KEY;
  await project.expect(3, "run");
  assert.equal(answered, 3 + 3 + 5);
  isDown = false;
  await project.expect(0, "run");

  assert.equal(answered, 11 + 2 + 5 + 2);
  assert.deepEqual(await project.sql(SPEND), [
    { task: "fickle", score: 1, attempt: 3, steps: 4, input_tokens: 500, cents: 5, abandoned: 3 },
    { task: "steady", score: 1, attempt: 2, steps: 4, input_tokens: 500, cents: 5, abandoned: 0 },
    { task: "two_steps", score: 1, attempt: 2, steps: 5, input_tokens: 700, cents: 7, abandoned: 0 },
  ]);
  const [steady] = await project.sql("SELECT agent_ms, duration_ms FROM units WHERE task = 'steady'");
  assert.ok(2000 <= Number(steady?.agent_ms) && Number(steady?.agent_ms) <= Number(steady?.duration_ms));
  const [diverged] = await project.sql("SELECT fault_message FROM attempts WHERE task = 'fickle' AND attempt = 2");
  assert.match(`${diverged?.fault_message}`, /diverged at step 2: the result of bash differs/);
});

test("a unit that is killed and then interrupted pays for each step once", async () => {
  let hangsAt = "echo two";
  const answered: unknown[] = [];
  await using provider = await startProvider((request) => {
    const command = commandDue(request);
    if (command === hangsAt) return undefined;
    answered.push(command);
    return perform(command);
  });
  const project = new Project({ ...loopProject(provider.url), ...tasks({ t: lines("echo one", "echo two", FINISH) }) });
  project.env = KEY;
  for (const [signal, next] of [
    ["SIGKILL", FINISH],
    ["SIGINT", "nothing"],
  ] as const) {
    const run = project.matrix("run");
    await until(() => provider.requests.some((request) => commandDue(request) === hangsAt));
    run.kill(signal);
    await run;
    hangsAt = next;
  }
  await project.expect(0, "run");
  assert.deepEqual(answered, [undefined, "echo one", "echo two", FINISH, undefined]);
  assert.deepEqual(await project.sql(SPEND), [
    { task: "t", score: 1, attempt: 3, steps: 4, input_tokens: 500, cents: 5, abandoned: 0 },
  ]);
});
