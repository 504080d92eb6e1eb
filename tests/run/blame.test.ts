import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import { parseJson } from "../../src/support/json.ts";
import { commandDue, KEY, lines, loopProject, perform } from "../replay/support.ts";
import { FINISH, tasks } from "../support/agents.ts";
import { type Files, Project } from "../support/project.ts";
import { type Handler, startProvider } from "../support/provider.ts";
import { markPairs } from "../support/worked-pairs.ts";

async function projectWith(handler: Handler, files: Files) {
  const provider = await startProvider(handler);
  const project = new Project({ ...loopProject(provider.url), ...files });
  project.env = KEY;
  const outcomes = async () => {
    const rows = await project.sql("SELECT task, cause, score FROM units");
    return Object.fromEntries(rows.map(({ task, cause, score }) => [task, [cause, score]]));
  };
  return { project, provider, outcomes, [Symbol.asyncDispose]: provider[Symbol.asyncDispose] };
}

test("an account that is stopped in mid-unit is the provider's error in any words, and the unit goes on once it is not", async () => {
  let refusal: string | undefined;
  await using world = await projectWith(
    (request) => (refusal && request.index > 1 ? { status: 400, message: refusal } : perform(commandDue(request))),
    tasks({ t: lines("echo one", FINISH) }),
  );
  for (refusal of ["You have reached your specified API usage limits.", "Arrearage"]) {
    assert.ok((await world.project.expect(3, "run")).stderr.includes(refusal));
    assert.deepEqual(await world.outcomes(), { t: ["provider", null] });
  }
  refusal = undefined;
  await world.project.expect(0, "run");
  assert.deepEqual([await world.outcomes(), world.provider.usage.input], [{ t: [null, 1] }, 400]);
});

test("a server that fails on the model's own broken arguments leaves a score, and the tries are counted as spend", async () => {
  await using world = await projectWith(
    (request) => {
      const calls = request.body.messages.flatMap(
        (message) => (message.role === "assistant" && message.tool_calls) || [],
      );
      if (calls.some((call) => call.type === "function" && !parseJson(call.function.arguments))) return { status: 500 };
      const command = `${request.body.messages[1]?.content}`;
      const toolCalls = [{ name: "shell", arguments: calls.length > 0 ? '{"command": "ech' : { command } }];
      return { toolCalls, usage: { input: 100, output: 5 } };
    },
    tasks({ "done-first": FINISH, "not-done": "true" }),
  );
  await world.project.expect(0, "run", "--harnesses", "minimal");
  assert.deepEqual(await world.outcomes(), { "done-first": ["crash", 1], "not-done": ["crash", 0] });
  assert.deepEqual(
    await world.project.sql("SELECT round(sum(cost_usd) * 1e4) AS tokens, max(steps) AS steps FROM units"),
    [{ tokens: world.provider.usage.input, steps: 2 }],
  );
});

test("the agent's clock does not run while the runner is stopped", async () => {
  const arrived = Promise.withResolvers<void>();
  const stopped = Promise.withResolvers<void>();
  await using world = await projectWith(
    async (request) => {
      if (commandDue(request) === FINISH) arrived.resolve();
      if (commandDue(request) === FINISH) await stopped.promise;
      return perform(commandDue(request));
    },
    tasks({ t: { prompt: lines("echo one", FINISH), timeout: 8 } }),
  );
  const run = world.project.matrix("run");
  await arrived.promise;
  run.kill("SIGSTOP");
  await sleep(9000);
  run.kill("SIGCONT");
  stopped.resolve();
  assert.equal((await run).exitCode, 0);
  assert.deepEqual(await world.project.sql("SELECT score, cause, attempt FROM units"), [
    { score: 1, cause: null, attempt: 1 },
  ]);
});

test("at a server that answers one call at a time, units score as they do alone, from the replies that they first got", async () => {
  const server = new PQueue({ concurrency: 1 });
  const answered = new Set<string>();
  const steps = (id: string, count: number) => ({
    prompt: lines(...Array.from({ length: count }, (_, step) => `echo ${id} ${step}`), FINISH),
    timeout: 8,
  });
  await using world = await projectWith(
    (request, response) =>
      server.add(async () => {
        const command = commandDue(request);
        if (command) await sleep(command.includes("slow") ? 3000 : 1000);
        // Asking again would give a pass to the one that is wrong.
        const isSecondDraw = command?.includes("wrong 0") && answered.has(command);
        if (command && !response.destroyed) answered.add(command);
        if (isSecondDraw) return perform(FINISH);
        const isWrong = command === FINISH && `${request.body.messages[1]?.content}`.includes("wrong");
        return perform(isWrong ? "echo no" : command);
      }),
    tasks({ a: steps("a", 2), b: steps("b", 2), wrong: steps("wrong", 2), slow: steps("slow", 3) }),
  );
  await markPairs(world.project, "worked");
  await world.project.expect(0, "run", "--concurrency", "4");
  assert.deepEqual(await world.outcomes(), { a: [null, 1], b: [null, 1], wrong: [null, 0], slow: ["timeout", 0] });
  const crowded = await world.project.sql("SELECT task FROM attempts WHERE fault_message LIKE '%provider was busy%'");
  assert.ok(crowded.length > 1, "the server was not crowded");
});

test("a provider that keeps its pace for many calls at once has no timeout replayed", async () => {
  await using world = await projectWith(
    (request) => sleep(commandDue(request) ? 1500 : 0).then(() => perform(commandDue(request))),
    tasks({ t: { prompt: lines(...Array.from({ length: 9 }, (_, step) => `echo ${step}`), FINISH), timeout: 6 } }),
  );
  await world.project.expect(0, "run", "--repeats", "2");
  assert.deepEqual(await world.project.sql("SELECT DISTINCT cause, score FROM units"), [
    { cause: "timeout", score: 0 },
  ]);
  assert.deepEqual(await world.project.sql("FROM attempts WHERE fault_message LIKE '%provider was busy%'"), []);
});
