import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { appendFileSync, mkdtempDisposableSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text as textOf } from "node:stream/consumers";
import { test } from "node:test";
import * as fc from "fast-check";
import { CHAT } from "../../src/gateway/protocols/chat/index.ts";
import { PROTOCOLS } from "../../src/gateway/protocols/protocols.ts";
import { readExchanges } from "../../src/gateway/record/exchanges.ts";
import { bytesWithImages, Images } from "../../src/gateway/record/images.ts";
import { storeTraffic, wholeTrajectory } from "../../src/gateway/record/stored-traffic.ts";
import { ContentStore, contentDigestOf } from "../../src/support/content-store.ts";
import { APIS } from "./clients.ts";
import { PROVIDERS } from "./replies.ts";
import { ASK, functionTool, spokenAs, type Unit, unitWith } from "./support.ts";

const noise = (seed: string, bytes: number) =>
  hash("shake256", seed, { outputLength: bytes, outputEncoding: "buffer" });
const SCREEN = noise("screen", 100_001);
const urlOf = (bytes: Buffer) => `data:image/png;base64,${bytes.toString("base64")}`;
const showing = (...urls: string[]) => ({
  ...ASK,
  messages: [
    ...ASK.messages,
    { role: "user", content: urls.map((url) => ({ type: "image_url", image_url: { url } })) },
  ],
});
const pathsOf = ({ exchangesPath, definition, content }: Unit) => ({
  exchanges: exchangesPath,
  web: definition.webPath,
  trajectory: `${exchangesPath}.trajectory`,
  content,
});

for (const api of APIS) {
  test(`an image reaches a provider of ${api} whole from every client, and is stored once`, async () => {
    await using unit = await unitWith(PROVIDERS[api], { api, images: true });
    for (const protocol of Object.values(PROTOCOLS)) {
      const { path, body } = spokenAs(protocol, showing(urlOf(SCREEN), urlOf(SCREEN)));
      assert.equal((await unit.post(path, body)).status, 200);
      const { messages } = PROTOCOLS[api].readRequest(unit.provider.requests.at(-1)?.body ?? {});
      const image = { type: "image", url: urlOf(SCREEN) };
      assert.deepEqual(messages.at(-1)?.parts.slice(1), [image, image]);
    }
    await unit.session.close();
    assert.deepEqual(unit.content.list(), [contentDigestOf(SCREEN)]);
    const log = readFileSync(unit.exchangesPath, "utf8");
    assert.ok(log.length < 10_000);
    assert.equal(log.split(`"digest":"${contentDigestOf(SCREEN)}","as":"base64"`).length - 1, 2 * APIS.length);
  });
}

test("any JSON comes back as it was, however it is spelled and cut into chunks", async () => {
  using folder = mkdtempDisposableSync(join(tmpdir(), "matrix-images-"));
  const images = new Images(new ContentStore(folder.path), (text) => text);
  const base64 = fc.integer({ min: 3070, max: 3076 }).map((bytes) => noise("any", bytes).toString("base64"));
  const start = fc.constantFrom("", "", "data:image/png;base64,", "data:,", 'url":"', "→");
  const end = fc.constantFrom("", "", "", "\n", '"', "\\", "=", '","data":"');
  const text = fc.oneof(
    fc.string(),
    fc.tuple(start, base64, end).map((parts) => parts.join("")),
  );
  const key = fc.constantFrom("url", "image_url", "data", "text", 'data"', 'url":');
  const value = fc.array(fc.dictionary(key, text, { noNullPrototype: true }), { maxLength: 4 });
  const cuts = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 9000 })), { minLength: 1 });
  let taken = 0;
  const property = fc.asyncProperty(value, fc.boolean(), cuts, async (given, isOrnate, sizes) => {
    const json = Buffer.from(isOrnate ? JSON.stringify(given, null, 1).replaceAll("/", "\\/") : JSON.stringify(given));
    const chunks: Buffer[] = [];
    for (let at = 0; at < json.length; at += chunks.at(-1)?.length ?? 0) {
      chunks.push(json.subarray(at, at + (chunks.length < 200 ? sizes[chunks.length % sizes.length] : json.length)));
    }
    const [held, heldWhole] = [
      await textOf(images.takeFrom(Readable.from(chunks))),
      await textOf(images.takeFrom(Readable.from([json]))),
    ];
    assert.equal(held, heldWhole);
    if (held !== json.toString()) taken++;
    const back = [...images.putBack(held)].join("");
    assert.deepEqual(JSON.parse(back), given);
    assert.equal(bytesWithImages(held), Buffer.byteLength(back));
  });
  await fc.assert(property, { seed: 15, numRuns: 300, endOnFailure: true });
  assert.ok(taken > 30, `${taken}`);
});

test("a request with short addresses is passed on as it is, wherever a chunk ends", async () => {
  const images = new Images(new ContentStore("unused"), (text) => text);
  const json = Buffer.from('[{"url":"a","data":""},{"url": "b"},"c"]');
  for (let cut = 1; cut < json.length; cut++) {
    const chunks = Readable.from([json.subarray(0, cut), json.subarray(cut)]);
    assert.equal(await textOf(images.takeFrom(chunks)), json.toString());
  }
});

test("base 64 that is no image stays text: a tool's argument, and a plain document", async () => {
  await using unit = await unitWith(() => "Done.");
  const data = SCREEN.toString("base64");
  const messages = [
    { role: "user", content: [{ type: "document", source: { type: "text", data } }] },
    { role: "assistant", content: [{ type: "tool_use", id: "c", name: "write", input: { data } }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "c", content: "ok" }] },
  ];
  const counted = await (await unit.post("/v1/messages/count_tokens", { messages })).json();
  assert.ok((counted as { input_tokens: number }).input_tokens > data.length / 3);
  await unit.post("/v1/messages", { messages });
  assert.equal((await unit.session.close()).trajectory.steps[0]?.prompt, data);
  assert.deepEqual((await unit.exchanges())[0]?.request.messages, messages);
});

test("a granted value within an image reaches neither the provider nor the store", async () => {
  const TOKEN = "granted-0123456789";
  await using unit = await unitWith(() => "Done.", { images: true }, { hostEnv: { TOKEN } });
  await unit.post(CHAT.path, showing(urlOf(Buffer.concat([SCREEN, Buffer.from(TOKEN), SCREEN])), urlOf(SCREEN)));
  await storeTraffic(pathsOf(unit), (await unit.session.close()).trajectory);
  assert.match(JSON.stringify(unit.provider.requests), /\[redacted\]/);
  const kept = unit.content.list().map((digest) => unit.content.read(digest));
  assert.deepEqual(kept.map((bytes) => bytes.includes("[redacted]")).sort(), [false, true]);
  assert.ok(!kept.some((bytes) => bytes.includes(TOKEN)));
});

test("a conversation that its images made too large is the agent's", async () => {
  await using unit = await unitWith(
    ({ body }) => (JSON.stringify(body).length > 200_000 ? { status: 400, message: "Nein." } : "Done."),
    { images: true },
  );
  const { messages } = showing(urlOf(SCREEN));
  const turn = [{ role: "assistant", content: "Done." }, messages[1]];
  const more = [{ role: "assistant", content: "Done." }, ...ASK.messages];
  assert.equal((await unit.post(CHAT.path, ASK)).status, 200);
  const grown = [...ASK.messages, ...turn, ...turn, ...more];
  const refused = await unit.post(CHAT.path, { ...ASK, messages: grown });
  assert.match(await refused.text(), /Nein/);
  assert.equal((await unit.session.close()).failedCall, undefined);
  assert.equal((await unit.exchanges())[1]?.rejection, "overflow");
});

test("an image that is lost from the store fails the attempt, and is not sent as something else", async () => {
  const unit = await unitWith(() => "Done.", { images: true });
  assert.equal((await unit.post(CHAT.path, showing(urlOf(SCREEN)))).status, 200);
  rmSync(unit.content.pathOf(contentDigestOf(SCREEN)));
  assert.equal((await unit.post(CHAT.path, showing(urlOf(SCREEN)))).status, 502);
  await assert.rejects(async () => unit[Symbol.asyncDispose](), /is missing/);
});

test("long texts and the list of tools move to the store, small ones stay, and all read back whole", async () => {
  const long = (name: string) => `${name} → `.repeat(1000);
  const call = { id: "c", type: "function", function: { name: "t0", arguments: "{}" } };
  await using unit = await unitWith(() => ({
    text: long("said"),
    toolCalls: [{ id: "c", name: "t0", arguments: {} }],
  }));
  const tools = Array.from({ length: 60 }, (_, index) => functionTool(`t${index}`));
  const opening = [{ role: "system", content: long("system") }, ...ASK.messages];
  const turn = [
    { role: "assistant", tool_calls: [call] },
    { role: "tool", tool_call_id: "c", content: long("result") },
    { role: "user", content: "Short." },
  ];
  for (const messages of [opening, [...opening, ...turn]]) await unit.post(CHAT.path, { ...ASK, messages, tools });
  const { trajectory } = await unit.session.close();
  const [paths, before] = [pathsOf(unit), await unit.exchanges()];
  appendFileSync(paths.exchanges, '{"value":"cut off by a kill');

  // The second time is as after a kill.
  for (let times = 0; times < 2; times++) {
    await storeTraffic(paths, trajectory);
    const texts = [long("system"), long("result"), JSON.stringify(tools)];
    assert.deepEqual(unit.content.list().sort(), texts.map(contentDigestOf).sort());
    assert.deepEqual(await unit.exchanges(), before);
  }
  const stored = JSON.parse(readFileSync(paths.trajectory, "utf8"));
  assert.equal(stored.steps[0].text, long("said"));
  assert.match(stored.steps[0].toolCalls[0].result, /^result → .*… \[8800 more characters\]$/);
  assert.deepEqual(wholeTrajectory(stored, paths), trajectory);

  writeFileSync(unit.content.pathOf(contentDigestOf(long("result"))), "");
  await assert.rejects(unit.exchanges(), /is damaged/);
  assert.throws(() => wholeTrajectory(JSON.parse(readFileSync(paths.trajectory, "utf8")), paths), /is damaged/);
});

test("a reference leads only to a place that its line has", async () => {
  using folder = mkdtempDisposableSync(join(tmpdir(), "matrix-references-"));
  const [path, content] = [join(folder.path, "log"), new ContentStore(folder.path)];
  const reference = { at: ["value", "__proto__", "toString"], digest: await content.put(Buffer.from("x")), as: "text" };
  writeFileSync(path, `${JSON.stringify({ value: {}, content: [reference] })}\n`);
  await assert.rejects(readExchanges(path, content), /is damaged/);
});
