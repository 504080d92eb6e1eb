import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { request as httpRequest, type RequestOptions, type ServerResponse } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { connect as connectTls } from "node:tls";
import { WEB_FETCH, webSearchTool } from "../../src/catalog/tasks/tools.ts";
import { SITE_ADDRESS, startSite } from "./sites.ts";
import { ask, callTool, connect, runWith } from "./web-support.ts";

const SECRET = "granted-value-0123456789";

/** Numbers its replies, and gives the status and headers that the query asks for. */
function countingSite() {
  let visits = 0;
  return startSite((request, response) => {
    const { status = 200, say = "", ...headers } = Object.fromEntries(new URL(`http://x${request.url}`).searchParams);
    request.resume();
    response.writeHead(Number(status), headers).end(`${++visits}${Buffer.from(say, "hex")}`);
  });
}

test("two units share a reply only if it is a lasting answer to the same anonymous read", async () => {
  using site = await countingSite();
  await using run = runWith([site.authority], { secrets: [SECRET] });
  const git = {
    method: "POST",
    headers: { "content-type": "application/x-git-upload-pack-request", "content-length": 4 },
  };
  type Sent = RequestOptions & { body?: string };
  const cases: [isShared: boolean, query: string, first?: Sent, second?: Sent][] = [
    [true, ""],
    [true, "cache-control=no-store&vary=*"],
    [true, "status=404"],
    [true, "status=301"],
    [true, "set-cookie=tracker"],
    [true, "", { headers: { "user-agent": "curl", accept: "*/*" } }, { headers: { "if-none-match": "x" } }],
    [true, "status=206", { headers: { range: "bytes=0-1" } }],
    [true, "", { ...git, body: "want" }],
    [false, "", { ...git, body: "want" }, { ...git, body: "have" }],
    [false, "status=206", { headers: { range: "bytes=0-1" } }, { headers: { range: "bytes=2-3" } }],
    [false, "", { headers: { accept: "text/html" } }, { headers: { accept: "application/json" } }],
    [false, "", { headers: { "x-tenant": "a" } }, {}],
    [false, "", { headers: { authorization: "Basic eA==" } }],
    [false, "", { headers: { cookie: "a=1" } }],
    [false, "", { headers: { "x-other": SECRET } }],
    [false, "", { method: "POST", body: "x" }],
    [false, `key=${SECRET}`],
    [false, `say=${Buffer.from(SECRET).toString("hex")}`],
    [false, "set-cookie=login&cache-control=no-store"],
    [false, "content-type=text/event-stream"],
    ...[401, 403, 429, 500, 503].map((status): [boolean, string] => [false, `status=${status}`]),
  ];
  for (const [index, [isShared, query, first = {}, second = first]] of cases.entries()) {
    const send = async ({ body, ...options }: Sent) =>
      ask(await run.open(), `${site.url}/${index}?${query}`, options, body);
    const [one, other] = [await send(first), await send(second)];
    assert.equal(one.body === other.body, isShared, `case ${index}: ${query}`);
    if (isShared) assert.deepEqual([one.headers, one.headers["set-cookie"]], [other.headers, undefined]);
  }
  const kept = readdirSync(run.folder).map((name) => readFileSync(join(run.folder, name), "utf8"));
  assert.ok(kept.length > 0 && !kept.join().includes(SECRET));
});

test("units that ask at once share one download as it arrives, though the first of them hangs up", async () => {
  const open: ServerResponse[] = [];
  using site = await startSite((_, response) => open.push(response) && response.write("start "));
  await using run = runWith([site.authority]);
  const units = await Promise.all([1, 2, 3].map(() => run.open()));
  const begin = async ({ origin }: { origin: string }) =>
    (await once(httpRequest(origin, { path: site.url, agent: false }).end(), "response"))[0];
  const [first, ...others] = await Promise.all(units.map(begin));
  first.destroy();
  await units[0]?.session.close();
  open[0]?.end("end");

  assert.deepEqual(await Promise.all(others.map((reply) => text(reply))), ["start end", "start end"]);
  assert.equal(site.requests.length, 1);
});

test("a reply that is cut off is not kept, and a unit sees its own changes", async () => {
  let state = "old";
  using site = await startSite(({ method, socket }, response) => {
    if (method === "PUT") state = "new";
    if (site.requests.length > 0) response.end(state);
    else response.write("ha", () => socket.destroy());
  });
  await using run = runWith([site.authority]);
  const [writer, reader] = [await run.open(), await run.open()];
  await assert.rejects(ask(writer, site.url));
  assert.equal((await ask(writer, site.url)).body, "old");
  await ask(writer, site.url, { method: "PUT" });
  assert.deepEqual([(await ask(writer, site.url)).body, (await ask(reader, site.url)).body], ["new", "old"]);
});

test("a cached reply outlives its server, and goes only to a unit that may reach where it came from", async () => {
  const site = await startSite((_, response) => response.end("private"), undefined, "127.0.0.1");
  const url = `http://localhost:${site.port}/`;
  await using run = runWith(["localhost"]);
  await ask(await run.open(), url);
  site[Symbol.dispose]();

  const allowed = await run.open();
  assert.equal((await ask(allowed, url)).body, "private");
  assert.equal((await allowed.session.close()).trajectory.connections?.length, 1);
  for (const isPublic of [true, false]) {
    const unit = await run.open({ network: { public: isPublic, hosts: [], listed: [], cached: true } });
    assert.equal((await ask(unit, url)).status, 403);
  }
});

test("searches are shared, and a failed fetch says whether to retry, with or without the cache", async () => {
  using site = await countingSite();
  using engine = await startSite((_, response) => response.end('{"results": [{"title": "Tides"}]}'));
  const gone = await startSite(() => {});
  gone[Symbol.dispose]();
  for (const cached of [true, false]) {
    await using run = runWith([site.authority, gone.authority], { cached });
    const open = () => run.open({ task: { tools: [WEB_FETCH, webSearchTool(engine.url)] } });
    engine.requests.length = 0;
    for (const unit of [await open(), await open()]) {
      assert.match((await callTool(unit, "web_search", { query: "tide" })).result, /Tides/);
    }
    assert.equal(engine.requests.length, cached ? 1 : 2);

    const unit = await open();
    const fetched = async (url: string) => JSON.parse((await callTool(unit, "web_fetch", { url })).result).error;
    for (const [url, expected] of [
      [gone.url, { type: "unreachable", retry: true }],
      [engine.url, { type: "refused", retry: false }],
    ] as const) {
      const { headers, body } = await ask(unit, url);
      assert.partialDeepStrictEqual([JSON.parse(body).error, await fetched(url)], [expected, expected]);
      assert.deepEqual([headers["matrix-error"], headers["matrix-retry"]], [expected.type, `${expected.retry}`]);
    }
    assert.equal((await connect(unit, engine.authority)).headers["matrix-retry"], "false");
    assert.partialDeepStrictEqual(await fetched(`${site.url}/?status=429&retry-after=7`), {
      status: 429,
      retry: true,
      retry_after: "7",
    });
    assert.partialDeepStrictEqual(await fetched(`${site.url}/?status=404`), { status: 404, retry: false });
  }
});

test("a WebSocket and another protocol pass unread, and TLS is answered in the name of the host", async () => {
  using site = await startSite(() => {});
  site.server.on("upgrade", (_, socket) => socket.end("HTTP/1.1 101 Switching Protocols\r\n\r\nframes"));
  site.server.on("clientError", (_, socket) => socket.end("not HTTP"));
  await using run = runWith([site.authority, "docs.example"]);
  const unit = await run.open();
  const say = async (bytes: string) => {
    const { socket } = await connect(unit, site.authority);
    socket.write(bytes);
    return text(socket);
  };
  assert.match(
    await say("GET /live HTTP/1.1\r\nhost: x\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n"),
    /frames$/,
  );
  assert.equal(await say("SSH-2.0-test\r\n"), "not HTTP");

  const { certificate: ca } = await run.gateway.web.authority();
  for (const [host, port] of [
    ["docs.example", 443],
    [SITE_ADDRESS, site.port],
  ] as const) {
    const secured = connectTls({ socket: (await connect(unit, `${host}:${port}`)).socket, host, ca });
    await once(secured, "secureConnect");
    assert.ok(secured.authorized);
    secured.destroy();
  }
});
