import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Gateway } from "../../src/gateway/gateway.ts";
import { type Handler, startProvider } from "../support/provider.ts";
import { ASK, chunk, eventStream, openUnit, remoteModel, respond, type Unit, unitWith } from "./support.ts";

const stream = (unit: Unit) => unit.openai.chat.completions.stream(ASK).finalContent();

const PASSING_FAULTS: Record<string, Handler> = {
  "a 429": () => ({ status: 429 }),
  "a 500": () => ({ status: 500 }),
  "a dropped connection": (_, response) => void response.destroy(),
  "a stream cut before its content": () => ({ cut: true }),
  "an error inside a 200 stream": (_, response) =>
    respond(
      response,
      eventStream([": waiting\n\n", chunk({ role: "assistant" }), { error: { code: 502, message: "Down" } }]),
    ),
  "an error inside a 200 body": (_, response) => respond(response, { error: "Down" }),
  "a reply that the server interrupted": () => ({ finishReason: "insufficient_system_resource" }),
  "an empty stream": (_, response) => respond(response, "data: [DONE]\n\n"),
  "a web page": (_, response) => void response.end("<html>"),
  silence: () => undefined,
};

for (const [fault, handler] of Object.entries(PASSING_FAULTS)) {
  test(`${fault} is retried unseen, and is the provider's fault if it lasts`, async () => {
    const entry = { retries: 1, ...(fault === "silence" && { timeout: 1 }) };
    await using unit = await unitWith(
      (request, response) => (request.index === 1 ? "Hi" : handler(request, response)),
      entry,
    );
    assert.equal(await stream(unit), "Hi");
    assert.ok(unit.session.clock.waitedMs >= 300);
    assert.equal(unit.session.stopped.aborted, false);

    await assert.rejects(stream(unit));
    assert.equal(unit.session.stopped.aborted, true);
    const { traffic, failedCall } = await unit.session.close();
    assert.deepEqual([traffic.requests, traffic.replies, traffic.retries], [2, 1, 2]);
    assert.match(`${failedCall?.message}`, /failed with/);
    assert.equal(unit.gateway.refusal(unit.model), undefined);
  });
}

const LASTING: [string, number, string][] = [
  ["a wrong key", 401, "Incorrect key"],
  ["spent credit", 402, "Payment required"],
  ["spent credit reported as 429", 429, "insufficient_quota"],
  ["a tier's limit reported as 413", 413, "rate_limit_exceeded: Request too large"],
  ["a redirect", 307, "Moved"],
];

for (const [cause, status, message] of LASTING) {
  test(`${cause} is the provider's doing, and is not retried`, async () => {
    await using unit = await unitWith(() => ({ status, message }), { retries: 3 });
    const response = await unit.post("/v1/chat/completions", ASK);
    assert.ok((await response.text()).includes(message));
    assert.equal(unit.provider.requests.length, 1);
    assert.ok((await unit.session.close()).failedCall?.message.includes(message));
  });
}

test("a stream cut after its content is a fault until the harness has asked again", async () => {
  for (const asksAgain of [false, true]) {
    await using unit = await unitWith(({ index }) => ({ text: "Whole", cut: index === 0 }), { retries: 1 });
    await assert.rejects(stream(unit));
    if (asksAgain) assert.equal(await stream(unit), "Whole");
    const { failedCall, finalText } = await unit.session.close();
    assert.deepEqual([failedCall === undefined, finalText], [asksAgain, asksAgain ? "Whole" : undefined]);
  }
});

test("Retry-After is honoured, shows as waiting at once, and giving up during it is the provider's fault", async () => {
  await using unit = await unitWith(() => ({ status: 429, headers: { "retry-after": "60" } }), { retries: 3 });
  const failed = assert.rejects(stream(unit));
  while (unit.session.clock.waitedMs < 800) await sleep(20);
  assert.match(`${(await unit.session.close()).failedCall?.message}`, /429/);
  assert.equal(unit.provider.requests.length, 1);
  await failed;
});

test("closing aborts a call in flight, which is a fault only if the provider was silent for long", async () => {
  for (const timeoutSeconds of [600, 0.001]) {
    const [arrived, aborted] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    const hang: Handler = (_, response) => {
      response.on("close", aborted.resolve);
      setTimeout(arrived.resolve, 10);
      return undefined;
    };
    await using unit = await unitWith(hang, {}, { task: { timeoutSeconds } });
    const failed = assert.rejects(stream(unit));
    await arrived.promise;
    assert.equal((await unit.session.close()).failedCall === undefined, timeoutSeconds === 600);
    await Promise.all([aborted.promise, failed]);
  }
});

test("a harness that hangs up ends the provider's call too", async () => {
  const [hangUp, aborted] = [new AbortController(), Promise.withResolvers<void>()];
  await using unit = await unitWith((_, response) => {
    response.on("close", aborted.resolve);
    hangUp.abort();
    return undefined;
  });
  await assert.rejects(unit.openai.chat.completions.create(ASK, { signal: hangUp.signal }));
  await aborted.promise;
});

test("a model that is denied or unreachable three times running is refused, and its neighbours are not", async () => {
  await using provider = await startProvider(({ body }) =>
    body.model === "good" ? "Hi" : { status: body.model === "capped" ? 400 : 404 },
  );
  const gone = await startProvider();
  await gone[Symbol.asyncDispose]();
  const models = [
    remoteModel(provider.url, { model: "good" }, "a"),
    remoteModel(provider.url, {}, "b"),
    remoteModel(gone.url, {}, "c"),
    remoteModel(provider.url, { model: "capped" }, "d"),
  ];
  await using gateway = new Gateway(models);
  for (let round = 0; round < 3; round++) {
    for (const model of models) {
      assert.equal(gateway.refusal(model), undefined);
      await using unit = await openUnit(gateway, model);
      await unit.post("/v1/chat/completions", ASK);
    }
  }
  assert.deepEqual(
    models.map((model) => gateway.refusal(model)?.match(/40[04]|cannot be reached/)?.[0]),
    [undefined, "404", "cannot be reached", "400"],
  );
});

test("a key that the provider echoes reaches neither the harness nor any record", async () => {
  const key = "sk-canary/0123456789abcdefghij";
  process.env.CANARY_KEY = key;
  const echo: Handler = ({ index, headers: { authorization: text } }) =>
    index < 4 ? { text } : { status: 401, message: text };
  await using unit = await unitWith(echo, { api_key_env: "CANARY_KEY" });
  const heard: unknown[] = [];
  for (const path of ["/v1/chat/completions", "/v1/messages"]) heard.push(await (await unit.post(path, ASK)).text());
  heard.push(await stream(unit), await unit.anthropic.messages.stream({ ...ASK, max_tokens: 9 }).finalText());
  heard.push(await (await unit.post("/v1/chat/completions", ASK)).text());
  heard.push(await unit.session.close(), readFileSync(unit.exchangesPath, "utf8"));
  assert.equal(unit.provider.requests[0]?.headers.authorization, `Bearer ${key}`);
  for (const text of heard.map((value) => JSON.stringify(value))) {
    assert.ok(text.includes("[redacted]") && !text.includes("canary") && !text.includes("abcdefghij"), text);
  }
  assert.ok(!JSON.stringify(unit.session.env).includes(key));
});
