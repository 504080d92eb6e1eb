import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { ReplayOrder } from "../../src/gateway/replay/order.ts";
import { APIS, agentOf } from "../gateway/clients.ts";
import { ASK, accountInto, functionTool, openUnit, respond, type UnitOptions, unitWith } from "../gateway/support.ts";
import type { Handler } from "../support/provider.ts";

const PRICED = { price: { input: 1000, output: 2000 } };
const usage = { input: 100, output: 10 };

type Recorded = Awaited<ReturnType<typeof unitWith>>;

async function replayOf(first: Recorded, order: Partial<ReplayOrder> = {}, options: UnitOptions = {}) {
  const { failedCall } = await first.session.close();
  const exchanges = await first.exchanges();
  const ending = failedCall ? "cut off" : "finished";
  const replay: ReplayOrder = { mode: "repeat", exchanges, ending, model: first.model, changesModel: false, ...order };
  return openUnit(first.gateway, first.model, { ...options, replay });
}

/** Runs each command in turn, and then says that it is done. */
function commands(...list: string[]): Handler {
  return ({ body }) => {
    const command = list[body.messages.filter(({ role }) => role === "assistant").length];
    const toolCalls = [{ name: "bash", arguments: { command } }];
    return command ? { reasoning: "Hm.", toolCalls, usage } : { text: "Done.", usage };
  };
}

for (const api of APIS) {
  for (const stream of [false, true]) {
    test(`${api}${stream ? ", streamed," : ""} hears the same again, with the same usage and no call to the provider`, async () => {
      await using first = await unitWith(commands("date", "wc -l"), PRICED);
      const converse = async (agent: ReturnType<typeof agentOf>, date: string, count: string) => [
        await agent(),
        await agent([date]),
        await agent([count]),
      ];
      const heard = await converse(agentOf(api, first, stream), "2026-03-01", "12");
      await using again = await replayOf(first);
      assert.deepEqual(await converse(agentOf(api, again, stream), "2027-11-30", "13"), heard);

      const [before, now] = [await first.session.close(), await again.session.close()];
      assert.equal(first.provider.requests.length, 3);
      assert.deepEqual(now.traffic.usage, before.traffic.usage);
      assert.deepEqual([now.traffic.chargedUsd, now.traffic.replayed?.calls], [0, 3]);
      assert.deepEqual(now.replay?.divergences, [
        { step: 2, what: "the result of bash differs", recorded: "12", now: "13" },
      ]);
    });
  }
}

test("a temporary name may change, unless a later reply uses the old one", async () => {
  for (const [next, expected] of [
    ["ls", []],
    ["ls /tmp/tmp.Ab3dEf9hIj", ["the result of bash no longer has Ab3dEf9hIj, which step 2 uses"]],
  ] as const) {
    await using first = await unitWith(commands("mktemp -d", next));
    const agent = agentOf("openai-chat", first, false);
    await agent().then(() => agent(["/tmp/tmp.Ab3dEf9hIj"]));
    await using again = await replayOf(first);
    const second = agentOf("openai-chat", again, false);
    await second().then(() => second(["/tmp/tmp.Zz8yXw7vUt"]));
    assert.deepEqual(
      (await again.session.close()).replay?.divergences.map(({ what }) => what),
      expected,
    );
  }
});

test("a call too many stops the agent, and a call too few is reported", async () => {
  await using first = await unitWith(commands("a", "b"));
  const agent = agentOf("anthropic", first, true);
  await agent().then(() => agent(["x"]));

  await using eager = await replayOf(first);
  const more = agentOf("anthropic", eager, true);
  await more().then(() => more(["x"]));
  await assert.rejects(more(["y"]), /no reply for step 3/);
  assert.ok(eager.session.stopped.aborted);

  await using lazy = await replayOf(first);
  await agentOf("anthropic", lazy, true)();
  const [missed] = (await lazy.session.close()).replay?.divergences ?? [];
  assert.deepEqual(
    [missed?.step, missed?.what, first.provider.requests.length],
    [2, "this step was never asked for", 2],
  );
});

test("a request that the model refused is refused again, and an outage is not repeated", async () => {
  let isDown = true;
  await using first = await unitWith(({ body }) => {
    const text = JSON.stringify(body.messages);
    if (text.includes("long")) return { status: 400, message: "context length exceeded" };
    return text.includes("later") && isDown ? { status: 503 } : "Fine.";
  });
  const statuses = async ({ post }: Pick<Recorded, "post">) => {
    const seen = [];
    for (const content of ["long", "short", "later"]) {
      seen.push((await post("/v1/chat/completions", { messages: [{ role: "user", content }] })).status);
    }
    return seen;
  };
  assert.deepEqual(await statuses(first), [400, 200, 503]);
  isDown = false;
  const { length } = first.provider.requests;
  await using again = await replayOf(first, { mode: "continue" });
  assert.deepEqual([await statuses(again), first.provider.requests.length], [[400, 200, 200], length + 1]);
});

test("replayed steps count against the budget and the clock, but not against the run's budget", async () => {
  const slowly: Handler = async (request, response) => sleep(300, await commands("a", "b", "c")(request, response));
  await using first = await unitWith(slowly, PRICED);
  const agent = agentOf("openai-chat", first, true);
  await agent().then(() => agent(["x"]));

  const paid: number[] = [];
  const runBudget = accountInto(paid);
  await using again = await replayOf(first, { mode: "continue" }, { task: { budget: { steps: 3 } }, runBudget });
  const next = agentOf("openai-chat", again, true);
  await next().then(() => next(["x"]));
  await next(["y"]);
  await assert.rejects(next(["z"]), /budget of 3 steps/);
  await again.session.close();
  const [then, now] = await Promise.all([first, again].map((unit) => unit.exchanges()));
  assert.deepEqual(paid.filter(Boolean), [0.12]);
  assert.equal(now?.[1]?.durationMs, then?.[1]?.durationMs);
  assert.ok(Number(now?.[2]?.agentMs) >= Number(then?.[1]?.agentMs) + 290);
});

test("a thread that was not recorded waits, unpaid, until the others have caught up", async () => {
  await using first = await unitWith(({ body }) => `To ${body.messages[0]?.content}`);
  const ask = async ({ openai }: Pick<Recorded, "openai">, content: string) => {
    const request = { ...ASK, messages: [{ role: "user" as const, content }], tools: [functionTool("bash")] };
    return (await openai.chat.completions.create(request)).choices[0]?.message.content;
  };
  await ask(first, "main").then(() => ask(first, "left"));
  await using again = await replayOf(first, { mode: "continue" });
  await ask(again, "main");
  const right = ask(again, "right");
  await sleep(200);
  assert.equal(first.provider.requests.length, 2);
  assert.deepEqual([await ask(again, "left"), await right, first.provider.requests.length], ["To left", "To right", 3]);
});

test("a provider gets back its signed reasoning from before the cut, which the harness never saw", async () => {
  const thinking = { type: "thinking", thinking: "Hm.", signature: "signed" };
  const content = [thinking, { type: "tool_use", id: "toolu_1", name: "bash", input: {} }];
  const reply = { type: "message", content, stop_reason: "tool_use", usage: { input_tokens: 1, output_tokens: 1 } };
  await using first = await unitWith((_, response) => respond(response, reply), { api: "anthropic" });
  await agentOf("openai-chat", first, false)();
  await using again = await replayOf(first, { mode: "continue" });
  const agent = agentOf("openai-chat", again, false);
  await agent().then(() => agent(["x"]));
  assert.deepEqual(first.provider.requests[1]?.body.messages[1]?.content?.[0], thinking);
});

test("another model is sent the whole history in place of a stored reply's id", async () => {
  const output = [{ type: "message", role: "assistant", content: [{ type: "output_text", text: "First." }] }];
  const reply = { id: "resp_old", object: "response", output };
  await using first = await unitWith((_, response) => respond(response, reply), { api: "openai-responses" });
  await first.openai.responses.create({ model: "m", input: "One" });
  await using again = await replayOf(first, { mode: "branch", steps: 1, changesModel: true });
  const { id } = await again.openai.responses.create({ model: "m", input: "One" });
  await again.openai.responses.create({ model: "m", input: "Two", previous_response_id: id });
  const { previous_response_id, input } = first.provider.requests[1]?.body ?? ({} as Record<string, unknown>);
  assert.equal(previous_response_id, undefined);
  assert.match(JSON.stringify(input), /One.*First\..*Two/);
});
