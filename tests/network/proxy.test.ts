import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { WEB_FETCH, webSearchTool } from "../../src/catalog/tasks/tools.ts";
import { resultsIn, searchRequest } from "../../src/gateway/tools/web-search.ts";
import { GATEWAY_ORIGIN, GATEWAY_PORT } from "../../src/sandbox/layout.ts";
import { unitWith } from "../gateway/support.ts";
import { startSite } from "./sites.ts";
import { ask, askThroughTunnel, callTool } from "./web-support.ts";

const listing = (...listed: string[]) => ({ network: { public: false, hosts: [], listed } });
const answer = () => "Done.";

test("a plain request arrives with its body and the host that was judged, and without the proxy's headers", async () => {
  using site = await startSite((request, response) => request.pipe(response.setHeader("set-cookie", ["a=1", "b=2"])));
  await using unit = await unitWith(answer, {}, listing(site.authority));
  const headers = { host: "other.example", "proxy-authorization": "Basic eA==", "x-kept": "1" };
  const body = "x".repeat(3_000_000);
  const reply = await ask(unit, `${site.url}/echo?q=1`, { method: "PUT", headers }, body);

  assert.ok(reply.body === body);
  assert.deepEqual(reply.headers["set-cookie"], ["a=1", "b=2"]);
  const [seen] = site.requests;
  assert.deepEqual(
    [seen?.url, seen?.headers.host, seen?.headers["x-kept"], seen?.headers["proxy-authorization"]],
    ["/echo?q=1", site.authority, "1", undefined],
  );
});

test("a unit with no network, or only the public internet, cannot reach the host, and each try is logged", async () => {
  using site = await startSite((_, response) => response.end("private"), undefined, "127.0.0.1");
  for (const open of [false, true]) {
    await using unit = await unitWith(answer, {}, { open });
    assert.equal("HTTPS_PROXY" in unit.session.env, open);
    for (const host of ["127.0.0.1", "localhost", "0x7f.1", "[::ffff:127.0.0.1]"]) {
      assert.equal((await ask(unit, `http://${host}:${site.port}/`)).status, 403);
      assert.equal((await askThroughTunnel(unit, `${host}:${site.port}`)).status, 403);
    }
    const { connections = [] } = (await unit.session.close()).trajectory;
    assert.equal(connections.filter(({ allowed, port }) => !allowed && port === site.port).length, 8);
    assert.deepEqual(new Set(connections.map(({ host }) => host)), new Set(["127.0.0.1", "localhost"]));
  }
  assert.equal(site.requests.length, 0);
});

test("a listed name is reached, the provider beside it is not, and the gateway answers for itself", async () => {
  using site = await startSite((_, response) => response.end("hello"), undefined, "127.0.0.1");
  await using unit = await unitWith(answer, {}, listing("localhost", "127.0.0.1"));
  assert.match((await askThroughTunnel(unit, `localhost:${site.port}`)).body, /hello$/);

  assert.match((await ask(unit, `${unit.provider.url}/models`)).body, /only through the gateway/);
  assert.equal((await askThroughTunnel(unit, `localhost:${new URL(unit.provider.url).port}`)).status, 403);
  assert.equal(unit.provider.requests.length, 0);

  assert.match((await ask(unit, `${GATEWAY_ORIGIN}/v1/models`)).body, /real-model/);
  assert.match((await askThroughTunnel(unit, `127.0.0.1:${GATEWAY_PORT}`, "/v1/models")).body, /real-model/);
  assert.equal((await askThroughTunnel(unit, "no-port")).status, 403);
});

test("a site that hangs up gives 502, and one that never answers ends with the session", async () => {
  using site = await startSite((request) => request.url === "/cut" && request.socket.destroy());
  await using unit = await unitWith(answer, {}, listing(site.authority));
  assert.equal((await ask(unit, `${site.url}/cut`)).status, 502);

  for (const send of [() => ask(unit, site.url), () => askThroughTunnel(unit, site.authority)]) {
    send().catch(() => {});
    await once(site.server, "request");
  }
  const closed = site.requests.slice(1).map(({ socket }) => new Promise((resolve) => socket.once("close", resolve)));
  await unit.session.close();
  assert.equal((await Promise.all(closed)).length, 2);
});

test("the host's own proxy carries both kinds of request, with its password", async (context) => {
  using upstream = await startSite((request, response) => response.end(`relayed ${request.url}`));
  upstream.server.on("connect", (request, socket) => {
    upstream.requests.push(request);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.once("data", () => socket.end(`tunnelled ${request.url}`));
  });
  const before = process.env;
  context.after(() => Object.assign(process, { env: before }));
  process.env = {
    http_proxy: `http://me:p%40ss@${upstream.authority}`,
    HTTPS_PROXY: `me:p%40ss@${upstream.authority}`,
  };

  await using unit = await unitWith(answer, {}, listing("docs.example"));
  assert.equal((await ask(unit, "http://docs.example/a")).body, "relayed http://docs.example/a");
  assert.equal((await askThroughTunnel(unit, "docs.example:443")).body, "tunnelled docs.example:443");
  assert.equal((await ask(unit, "http://other.example/")).status, 403);
  assert.deepEqual(
    upstream.requests.map(({ headers }) => headers["proxy-authorization"]),
    Array(2).fill(`Basic ${btoa("me:p@ss")}`),
  );
});

test("web_fetch gives a page as text in parts, and judges each redirect", async () => {
  using hidden = await startSite((_, response) => response.end("private"));
  using site = await startSite(({ url }, response) => {
    if (url === "/away") response.writeHead(302, { location: hidden.url }).end();
    else if (url === "/long") response.end(`${"a".repeat(20_000)}the rest`);
    else if (url === "/zipped") response.setHeader("content-encoding", "gzip").end(gzipSync("unasked"));
    else if (url === "/damaged") response.setHeader("content-encoding", "gzip").end("not zipped");
    else if (url === "/scan") response.setHeader("content-type", "application/pdf").end("%PDF");
    else {
      const page =
        '<script>x()</script><h1>Café</h1><a href="/m">Menu</a><table><tr><td>Tea<td>3<tr><td>Pie<td>4</table>';
      response.setHeader("content-type", "text/html; charset=iso-8859-1").end(Buffer.from(page, "latin1"));
    }
  });
  await using unit = await unitWith(answer, {}, { ...listing(site.authority), task: { tools: [WEB_FETCH] } });
  const get = async (url: string, offset?: number) => (await callTool(unit, "web_fetch", { url, offset })).result;

  assert.equal(await get(site.url), `Café\n\nMenu [${site.url}/m]\nTea | 3 | \nPie | 4 | `);
  assert.match(await get(`${site.url}/long`), /a\n\[8 more characters. Ask again with offset 20000.\]$/);
  assert.equal(await get(`${site.url}/long`, 20_000), "the rest");
  assert.equal(await get(`${site.url}/zipped`), "unasked");
  assert.match(await get(`${site.url}/damaged`), /"unreadable".*"retry":false/);
  assert.match(await get(`${site.url}/scan`), /application\/pdf, not text/);
  assert.match(await get("file:///nothing.txt"), /starts with http/);
  assert.match(await get(`${site.url}/away`), /is refused/);
  assert.equal(hidden.requests.length, 0);
  const last = (await unit.session.close()).trajectory.connections?.at(-1);
  assert.deepEqual([last?.port, last?.allowed], [hidden.port, false]);
});

test("web_search asks the user's engine from the host, and gives one shape whichever it is", async () => {
  const page = { title: "Tides", url: "https://example.com/tides" };
  using engine = await startSite((_, response) =>
    response.end(JSON.stringify({ results: [{ ...page, content: "At 6." }] })),
  );
  await using unit = await unitWith(answer, {}, { open: true, task: { tools: [webSearchTool(`${engine.url}/`)] } });
  const { result } = await callTool(unit, "web_search", { query: "high tide&format=html" });

  assert.deepEqual(JSON.parse(result), [{ ...page, excerpt: "At 6." }]);
  assert.equal(engine.requests[0]?.url, "/search?q=high+tide%26format%3Dhtml&format=json");
  assert.deepEqual(resultsIn({ web: { results: [{ ...page, description: "At 6." }] } }), JSON.parse(result));
  process.env.BRAVE_API_KEY = "brave-key-0123";
  assert.equal(searchRequest("brave", "tide").headers["x-subscription-token"], "brave-key-0123");
});
