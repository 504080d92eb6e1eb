import { request } from "node:http";
import { type Duplex, duplexPair, pipeline } from "node:stream";
import { accessOf } from "../../plan/grants.ts";
import type { Unit } from "../../plan/plan.ts";
import type { LiveUnit } from "./live-unit.ts";

const LOCAL_SERVER = /^(?:localhost|127\.0\.0\.1):(\d+)$/i;

/**
 * Clients never ask a proxy for localhost. So a server on the host's loopback, which the task names with its port and the
 * user has granted, answers on that port of the sandbox. Its traffic passes the gateway like any other.
 */
export async function relayHostPorts({ unit, sandbox, gatewayPort }: LiveUnit): Promise<void> {
  for (const [port, server] of hostServersOf(unit.task)) {
    await sandbox.listen(port, (client) => relay(client, server, gatewayPort.accept));
  }
}

/** By their ports. */
export function hostServersOf(task: Unit["task"]): Map<number, string> {
  const listed = task.network === "public" ? [] : (accessOf(task).network?.listed ?? []);
  const servers = listed.map((host) => [Number(LOCAL_SERVER.exec(host)?.[1]), host] as const);
  return new Map(servers.filter(([port]) => port));
}

function relay(client: Duplex, server: string, toGateway: (connection: Duplex) => void): void {
  const [near, far] = duplexPair();
  far.once("close", () => near.push(null));
  near.once("close", () => far.push(null));
  client.on("error", () => near.destroy());
  toGateway(far);
  request({ method: "CONNECT", path: server, createConnection: () => near })
    .on("error", () => client.destroy())
    .on("connect", ({ statusCode }, tunnel, early) => {
      if (statusCode !== 200) return client.destroy();
      client.write(early);
      pipeline(client, tunnel, client, () => {});
    })
    .end();
}
