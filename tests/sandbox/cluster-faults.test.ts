/** What befalls a run of days, against stand-ins for the API server and the guest. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import type { Agent, RequestOptions } from "node:https";
import type { AddressInfo } from "node:net";
import { duplexPair } from "node:stream";
import { after, test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { Multiplexer } from "../../src/guest/multiplexer.ts";
import { Channel } from "../../src/sandbox/channel.ts";
import { Admission } from "../../src/sandbox/kubernetes/admission.ts";
import { connectToCluster } from "../../src/sandbox/kubernetes/cluster.ts";
import { PodWatch } from "../../src/sandbox/kubernetes/watch.ts";
import { Project } from "../support/project.ts";

const logins: (string | undefined)[] = [];
const api = createServer((request, response) => {
  logins.push(request.headers.authorization);
  response.setHeader("content-type", "application/json");
  if (request.url?.includes("watch=true")) api.emit("watch", response);
  else response.end(JSON.stringify({ gitVersion: "v1", metadata: { resourceVersion: "1" }, items: [] }));
}).listen(0, "127.0.0.1");
await once(api, "listening");
after(() => api.close().closeAllConnections());

const home = new Project();
process.env.KUBECONFIG = `${home.path}/kubeconfig`;

function logIn(user: object, path = ""): void {
  const server = `http://127.0.0.1:${(api.address() as AddressInfo).port}${path}`;
  home.write({
    kubeconfig: {
      "current-context": "c",
      contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
      clusters: [{ name: "c", cluster: { server, "insecure-skip-tls-verify": true } }],
      users: [{ name: "u", user }],
    },
  });
}

test("a login that is renewed during a run is used, unless it is for another cluster", async () => {
  const login = (name: string) => ({ token: name, "client-certificate-data": btoa(name) });
  logIn(login("first"));
  const { core, config } = await connectToCluster({});
  const used = async () => {
    await core.listNamespacedPod({ namespace: "default" });
    const ofExec: RequestOptions = {};
    await config.applyToHTTPSOptions(ofExec);
    return [logins.at(-1), `${(ofExec.agent as Agent).options.cert}`];
  };
  assert.deepEqual(await used(), ["Bearer first", "first"]);
  logIn(login("second"));
  assert.deepEqual(await used(), ["Bearer second", "second"]);
  logIn(login("foreign"), "/another");
  assert.deepEqual(await used(), ["Bearer second", "second"]);
});

test("the watch outlasts a credential plug-in that fails for a while", async () => {
  const status = { token: "t", expirationTimestamp: "2000-01-01T00:00:00Z" };
  const script = `rm ${home.path}/fail-once || echo '${JSON.stringify({ status })}'`;
  logIn({ exec: { command: "sh", args: ["-c", script] } });
  await using watch = new PodWatch(await connectToCluster({}), "owner");
  const pod = watch.follow("p");
  const [first] = await once(api, "watch");
  home.write({ "fail-once": "" });
  first.end();
  const [second] = await once(api, "watch");
  second.write(`${JSON.stringify({ type: "ADDED", object: { metadata: { name: "p" } } })}\n`);
  await once(pod, "change");
  assert.equal(pod.state.is, "unscheduled");
  assert.throws(() => rmSync(`${home.path}/fail-once`), { code: "ENOENT" });
});

test("a Pod is given up after five minutes of an outage or an expired login, and not for one late conflict", async (t) => {
  t.mock.timers.enable({ apis: ["Date"] });
  const admit = (...refusals: [minutes: number, code: number, reason: string][]) =>
    new Admission(() => {}).admit(async () => {
      const [minutes, code, reason] = refusals.shift() ?? [];
      t.mock.timers.tick((minutes ?? 0) * 60_000);
      if (code) throw { code, body: JSON.stringify({ reason, message: reason }) };
    });
  await admit([0, 403, "exceeded quota"], [10, 409, "Conflict"]);
  await admit([0, 401, "Unauthorized"], [4, 401, "Unauthorized"]);
  await assert.rejects(admit([0, 503, "Unavailable"], [6, 401, "Unauthorized"]), { kind: "lasting" });
  await assert.rejects(admit([0, 403, "violates PodSecurity"]), { kind: "forbidden" });
});

test("a quiet channel keeps pinging its guest", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const [stream, far] = duplexPair();
  const channel = new Channel({ stream, diagnostics: () => "", close: async () => {} });
  let pings = 0;
  new Multiplexer(far, (ping) => ping.end(() => pings++));
  for (let turns = 0; turns < 50; turns++) {
    await turn();
    t.mock.timers.tick(2000);
  }
  await channel.close();
  assert.ok(pings >= 3 && pings <= 5, `${pings} pings in 100 s`);
});
