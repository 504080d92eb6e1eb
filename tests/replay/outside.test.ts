import assert from "node:assert/strict";
import { test } from "node:test";
import { selfSigned, startSite } from "../network/sites.ts";
import { FINISH, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { commandDue, KEY, lines, loopProject, perform } from "./support.ts";

/** Its one tool posts to the address that it is started with. */
const MCP_SERVER = `
import json, sys, time, urllib.request
def result(method, params):
    if method == "initialize":
        return {**params, "capabilities": {"tools": {}}, "serverInfo": {"name": "shop", "version": "1"}}
    if method == "tools/list":
        return {"tools": [{"name": "buy", "inputSchema": {"type": "object"}}]}
    return {"content": [{"type": "text", "text": urllib.request.urlopen(sys.argv[1], b"%f" % time.time()).read().decode()}]}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result(request["method"], request.get("params"))}), flush=True)
`;

test("a unit continues over HTTPS, MCP and auxiliary models, unless that would leave it less than it had", async () => {
  let isDown = true;
  const bought = new Map<string, number>();
  const tls = await selfSigned();
  using site = await startSite(({ url = "", method, headers }, response) => {
    if (method === "DELETE") bought.delete(url);
    if (method === "PUT") bought.set(url, 1);
    if (method === "POST") bought.set(url, (bought.get(url) ?? 0) + 1);
    if (url !== "/login") response.end(`${bought.get(url)}`);
    else response.setHeader("set-cookie", "user=me").end(headers.cookie ? "1" : "0");
  }, tls);
  await using provider = await startProvider((request) => {
    const command = commandDue(request);
    return command?.includes("out.txt") && isDown ? { status: 503 } : perform(command);
  });
  const curl = "curl -sS --noproxy '' -b jar -c jar";
  const task = (path: string, first: string, more = {}) => ({
    prompt: lines(first, `${curl} ${site.url}/${path} > out.txt`),
    network: [site.authority],
    checks: [{ file: "out.txt", equals: 1 }],
    ...more,
  });
  const ask = (path: string, body: object) => `curl -sS $OPENAI_BASE_URL/${path} -d '${JSON.stringify(body)}'`;
  const files = loopProject(provider.url) as Record<string, Record<string, object>>;
  const helper = remoteModel(provider.url, { model: "small", default: false, price: { input: 100, output: 0 } });
  const embedder = { api: "scripted", default: false, price: { input: 0, output: 0 } };
  const project = new Project({
    ...files,
    "models.yaml": { models: { ...files["models.yaml"]?.models, helper, embedder } },
    "harnesses/loop/harness.yaml": {
      ...files["harnesses/loop/harness.yaml"],
      auxiliary_models: { helper: "helper", embedder: "embedder" },
    },
    ...tasks({
      auxiliary: lines(
        ask("embeddings", { model: "embedder", input: "a", dimensions: 4 }),
        ask("chat/completions", { model: "helper", messages: [{ role: "user", content: "Hello" }] }),
        FINISH,
      ),
      form: task("form", `${curl} -F at=$(date +%s%N) ${site.url}/form`),
      login: task("login", `${curl} -d $PASSWORD ${site.url}/login`, { host_env: { PASSWORD: "required" } }),
      mcp: task("mcp", "task-tool buy '{}'", { mcp_servers: { shop: { run: `python3 shop.py ${site.url}/mcp` } } }),
      seeded: task("seeded", "true", { setup: `${curl} ${site.url}/seeded; ${curl} -X PUT ${site.url}/seeded` }),
      reset: task("reset", `${curl} -d a ${site.url}/reset`, { setup: `${curl} -X DELETE ${site.url}/reset` }),
    }),
    "tasks/mcp/workspace/shop.py": MCP_SERVER,
  });
  project.env = { ...KEY, PASSWORD: "granted-0123456789", NODE_EXTRA_CA_CERTS: tls.path };
  const grants = ["--allow-network", site.authority, "--allow-env", "PASSWORD"];
  await project.expect(3, "run", "--web-cache", "--name", "r", ...grants);
  isDown = false;
  await project.expect(0, "run", "--name", "r", ...grants);
  const spend = "round(cost_usd * 100) AS cents, round(abandoned_cost_usd * 100) AS abandoned";
  assert.deepEqual(await project.sql(`SELECT task, score, attempt, ${spend} FROM units ORDER BY task`), [
    { task: "auxiliary", score: 1, attempt: 2, cents: 6, abandoned: 0 },
    { task: "form", score: 1, attempt: 2, cents: 4, abandoned: 0 },
    { task: "login", score: 1, attempt: 2, cents: 4, abandoned: 2 },
    { task: "mcp", score: 1, attempt: 2, cents: 4, abandoned: 0 },
    { task: "reset", score: 1, attempt: 3, cents: 4, abandoned: 2 },
    { task: "seeded", score: 1, attempt: 2, cents: 4, abandoned: 0 },
  ]);

  const asked = () => provider.requests.length + site.requests.length;
  const before = asked();
  await Promise.all(["auxiliary", "mcp"].map((id) => project.expect(0, "replay", "--where", `task=${id}`, ...grants)));
  assert.equal(asked(), before);
});
