import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { test } from "node:test";
import { bash, printed, type Subject } from "./subject.ts";

export function networkTests({ start, image }: Subject): void {
  test("a sandbox and its sidecar have loopback and nothing else, and cannot reach a listener on the host", async () => {
    let arrivals = 0;
    await using listener = createServer((socket) => socket.end(String(++arrivals))).listen(0, "127.0.0.1");
    await once(listener, "listening");
    await using sandbox = await start({ sidecars: [image] });
    for (const one of [sandbox, ...sandbox.sidecars]) {
      const { exitCode } = await bash(one, `curl -s localhost:${(listener.address() as AddressInfo).port}`);
      const couldNotConnect = 7;
      assert.deepEqual([exitCode, arrivals], [couldNotConnect, 0]);
      const routesAndInterfacesUp =
        "tail -n +2 /proc/net/route | wc -l; cat /sys/class/net/*/flags | grep -c '[13579bdf]$'";
      assert.equal(await printed(one, routesAndInterfacesUp), "0\n1");
    }
  });

  test("connections made in the sandbox reach the host, many at once", async () => {
    await using sandbox = await start();
    await sandbox.listen(7000, (connection) =>
      connection.once("data", () => connection.end("HTTP/1.0 200 OK\r\n\r\nx")),
    );
    assert.equal(await printed(sandbox, "for i in $(seq 20); do curl -s localhost:7000 & done; wait"), "x".repeat(20));
  });

  test("a sidecar shares the loopback, but neither the files, the processes nor the spec's user", async () => {
    await using sandbox = await start({ user: "nobody", sidecars: [image] });
    const [sidecar] = sandbox.sidecars;
    await bash(sidecar, "id -un > who; python3 -m http.server -b 127.0.0.1 8000 >/dev/null 2>&1 &");
    await bash(sandbox, "kill -9 -1");
    await sandbox.killProcesses();
    const fetched = await printed(
      sandbox,
      "ls; until curl -s localhost:8000/who || ((SECONDS > 60)); do sleep 0.05; done",
    );
    assert.equal(fetched, "root");
  });
}
