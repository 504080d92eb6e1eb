import assert from "node:assert/strict";
import { once } from "node:events";
import { appendFileSync, readFileSync, rmSync, statSync } from "node:fs";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { WEB_FETCH } from "../../src/catalog/tasks/tools.ts";
import { storeTraffic } from "../../src/gateway/record/stored-traffic.ts";
import type { ReplayOrder } from "../../src/gateway/replay/order.ts";
import { WebRecord } from "../../src/gateway/web/web-record.ts";
import { ASK, type Unit } from "../gateway/support.ts";
import { startSite } from "./sites.ts";
import { ask, askThroughTunnel, callTool, runWith } from "./web-support.ts";

function echoSite() {
  let visits = 0;
  return startSite(async (request, response) => {
    if (request.url === "/cut") request.socket.destroy();
    else if (request.url === "/big") response.end("x".repeat(17 * 2 ** 20));
    else response.end(`${++visits} ${await text(request)}`);
  });
}

async function recordOf(unit: Unit, cacheFolder: string): Promise<WebRecord> {
  await unit.session.close();
  return WebRecord.read(unit.definition.webPath, cacheFolder, unit.content);
}

function orderFor({ definition: { model } }: Unit, mode: ReplayOrder["mode"], web: WebRecord): ReplayOrder {
  return { mode, web, model, exchanges: [], ending: mode === "continue" ? "cut off" : "finished", changesModel: false };
}

for (const cached of [false, true]) {
  test(`a replay serves the same replies and failures and sends nothing, ${cached ? "with" : "without"} the cache`, async () => {
    using site = await echoSite();
    await using run = runWith([site.authority], { cached });
    const task = { tools: [WEB_FETCH] };
    const work = async (unit: Unit) => [
      (await ask(unit, site.url)).body,
      (await callTool(unit, "web_fetch", { url: `${site.url}/page` })).result,
      (await ask(unit, site.url, { method: "POST" }, "order")).body,
      (await ask(unit, site.url, { method: "POST" }, "order")).body,
      (await ask(unit, `${site.url}/cut`)).body,
      (await ask(unit, "http://other.example/")).body,
    ];
    const first = await run.open({ task });
    const replies = await work(first);
    const record = await recordOf(first, run.folder);
    assert.deepEqual(record.gaps, []);

    const again = await run.open({ task, replay: orderFor(first, "branch", record) });
    const refused = await ask(again, site.url, { method: "POST" }, "another order");
    assert.equal(refused.headers["matrix-error"], "not_recorded");
    assert.deepEqual(await work(again), replies);
    assert.match((await askThroughTunnel(again, site.authority, "/new")).body, /not_recorded/);
    assert.equal(site.requests.length, 5);

    await again.post("/v1/chat/completions", ASK);
    assert.equal((await ask(again, site.url, { method: "POST" }, "more")).body, "5 more");
    const unrecorded = (await again.session.close()).replay?.divergences.map(({ now }) => now);
    assert.deepEqual(unrecorded, [`POST ${site.url}/`, cached ? `GET ${site.url}/new` : `CONNECT ${site.authority}`]);
  });
}

test("a record names what it cannot serve again, and a replay can go live at the first such request", async () => {
  using site = await echoSite();
  await using run = runWith([site.authority], { cached: false });
  const first = await run.open();
  await askThroughTunnel(first, site.authority);
  assert.equal((await ask(first, `${site.url}/big`)).body.length, 17 * 2 ** 20);
  await first.session.close();
  appendFileSync(first.definition.webPath, '{"index": 2, "meth');
  const record = await recordOf(first, run.folder);
  assert.match(record.gaps.join("\n"), /^CONNECT .*tunnel.*\nGET .*over 16 MB$/);

  const again = await run.open({ replay: orderFor(first, "continue", record) });
  assert.equal((await ask(again, site.url, { method: "POST" }, "body")).body, "2 body");
});

test("a record holds no granted value, and still matches the request that held one", async () => {
  const TOKEN = "granted-value-0123456789";
  using site = await echoSite();
  await using run = runWith([site.authority], { cached: false });
  const send = (unit: Unit) =>
    ask(unit, `${site.url}/?key=${TOKEN}`, { method: "POST", headers: { key: TOKEN } }, TOKEN);
  const first = await run.open({ hostEnv: { TOKEN } });
  assert.equal((await send(first)).body, `1 ${TOKEN}`);
  const record = await recordOf(first, run.folder);
  assert.ok(!readFileSync(first.definition.webPath, "utf8").includes(TOKEN));

  const again = await run.open({ hostEnv: { TOKEN }, replay: orderFor(first, "repeat", record) });
  assert.equal((await send(again)).body, `1 ${"*".repeat(TOKEN.length)}`);
  assert.ok(record.isRedacted);
});

test("a request is matched whenever it is sent, but not if it is about another day or thing", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: Date.now() });
  using site = await echoSite();
  await using run = runWith([site.authority], { cached: false });
  const post = async (unit: Unit, path: string, body: string) =>
    (await ask(unit, site.url + path, { method: "POST" }, body)).body;
  const work = async (unit: Unit, boundary = crypto.randomUUID()) => [
    await post(unit, `/?_=${Date.now()}&at=${encodeURIComponent(new Date().toISOString())}`, "a"),
    await post(unit, "/", JSON.stringify([new Date(), Date.now() / 1000, new Date().toUTCString()])),
    await post(unit, "/", `--${boundary}\r\n\r\nfile\r\n--${boundary}--`),
  ];
  const first = await run.open();
  const replies = await work(first);
  await post(first, "/", "book 2020-05-01T10:00 for 1600000000");
  t.mock.timers.tick(100_000_001);

  const again = await run.open({ replay: orderFor(first, "repeat", await recordOf(first, run.folder)) });
  for (const other of ["book 2020-05-02T10:00 for 1600000000", "book 2020-05-01T10:00 for 1600000001"]) {
    assert.match(await post(again, "/", other), /not_recorded/);
  }
  assert.deepEqual(await work(again), replies);
  assert.equal(site.requests.length, 4);
});

test("a download that its client left stays open in a replay, and is made again when the unit continues", async () => {
  let isSlow = true;
  using site = await startSite((_, response) => void (isSlow ? response.write("who") : response.end("whole")));
  await using run = runWith([site.authority], { cached: false });
  const first = await run.open();
  const [response] = await once(get(first.origin, { path: site.url }), "response");
  response.on("error", () => {});
  const record = await recordOf(first, run.folder);
  isSlow = false;
  const repeated = await run.open({ replay: orderFor(first, "repeat", await recordOf(first, run.folder)) });
  const patience = AbortSignal.timeout(200);
  await assert.rejects(ask(repeated, site.url, { signal: patience }), () => patience.aborted);

  const again = await run.open({ replay: orderFor(first, "continue", record) });
  assert.equal((await ask(again, site.url)).body, "whole");
});

test("a reply that its server broke off is broken off again, and its request is not sent twice", {
  timeout: 20_000,
}, async () => {
  using site = await startSite((request, response) => void response.write("who", () => request.socket.end()));
  await using run = runWith([site.authority], { cached: false });
  const first = await run.open();
  await assert.rejects(ask(first, site.url, { method: "POST" }));
  const again = await run.open({ replay: orderFor(first, "continue", await recordOf(first, run.folder)) });
  await assert.rejects(ask(again, site.url, { method: "POST" }));
  assert.equal(site.requests.length, 1);
});

test("a unit that continues can be replayed in turn, with the large replies that it got from the cache", async () => {
  using site = await echoSite();
  await using run = runWith([site.authority]);
  const first = await run.open();
  await ask(first, `${site.url}/big`);
  const again = await run.open({ replay: orderFor(first, "continue", await recordOf(first, run.folder)) });
  await ask(again, `${site.url}/big`);
  assert.deepEqual((await recordOf(again, run.folder)).gaps, []);
});

test("a long reply moves to the content store, and is served from there", async () => {
  using site = await echoSite();
  await using run = runWith([site.authority]);
  const first = await run.open({});
  const post = async (unit: Unit) => (await ask(unit, site.url, { method: "POST" }, "→".repeat(5000))).body;
  const page = await post(first);
  const { content, webPath: web, exchangesPath: exchanges } = first.definition;
  await storeTraffic({ content, web, exchanges, trajectory: `${web}.json` }, (await first.session.close()).trajectory);
  assert.ok(statSync(web).size < 1000);
  const again = await run.open({ replay: orderFor(first, "repeat", await recordOf(first, run.folder)) });
  assert.equal(await post(again), page);
  assert.equal(site.requests.length, 1);

  rmSync(content.path, { recursive: true });
  await assert.rejects(recordOf(first, run.folder), /is missing/);
});
