import type { EventEmitter } from "node:events";
import { Duplex } from "node:stream";
import type { GuestConnection } from "../channel.ts";
import type { Cluster } from "./cluster.ts";
import { RELAY } from "./pod-spec.ts";
import { PodError } from "./pod-status.ts";
import type { WatchedPod } from "./watch.ts";

/** The first byte of each message. */
const STREAMS = { stdin: 0, stdout: 1, stderr: 2 };
const MESSAGE_BYTES = 2 ** 18;
const CONNECT_LIMIT_MS = 60_000;
/** The watch knows why a stream broke, but hears a moment later. */
const REASON_WAIT_MS = 1500;

interface WebSocket extends EventEmitter {
  send(data: Buffer, sent?: (error?: Error) => void): void;
  pause(): void;
  resume(): void;
  terminate(): void;
}

/**
 * Runs a relay in the Pod, and resolves once its guest has spoken. The client's own `exec` heeds back-pressure in
 * neither direction, so only its connection is used.
 */
export async function connectToGuest(
  { client, config, namespace }: Cluster,
  pod: WatchedPod,
  command: string[],
): Promise<Omit<GuestConnection, "close">> {
  const greeted = Promise.withResolvers<void>();
  let socket: WebSocket | undefined;
  let stderr = "";
  const diagnostics = () => (pod.state.is === "failed" ? pod.state.error.message : stderr);

  const stream = new Duplex({
    read: () => socket?.resume(),
    writev(writes, done) {
      const bytes = Buffer.concat(writes.map(({ chunk }) => chunk));
      for (let start = 0, end = 0; end < bytes.length || end === 0; start = end) {
        end = start + MESSAGE_BYTES;
        const message = Buffer.concat([Buffer.of(STREAMS.stdin), bytes.subarray(start, end)]);
        // A failure is reported when the socket closes.
        socket?.send(message, end < bytes.length ? undefined : () => done());
      }
    },
    destroy(error, done) {
      clearTimeout(deadline);
      pod.off("change", endIfFailed);
      socket?.terminate();
      greeted.reject(new PodError("passing", `could not reach its Pod: ${error?.message}\n${diagnostics()}`.trim()));
      done(error);
    },
  }).on("error", () => {});

  const fail = ({ message }: { message: string }) => void stream.destroy(new Error(message));
  const deadline = setTimeout(fail, CONNECT_LIMIT_MS, { message: "it did not answer" });
  // The stream to a lost node hangs rather than closes.
  const endIfFailed = () => pod.state.is === "failed" && fail({ message: "its Pod has ended" });
  pod.on("change", endIfFailed);

  const receive = (number: number, data: Buffer) => {
    if (number === STREAMS.stderr) stderr = `${stderr}${data}`.slice(-2000);
    if (number !== STREAMS.stdout || data.length === 0) return true;
    clearTimeout(deadline);
    greeted.resolve();
    if (!stream.push(data)) socket?.pause();
    return true;
  };
  const query = new URLSearchParams({ container: RELAY, stdin: "true", stdout: "true", stderr: "true" });
  for (const word of command) query.append("command", word);
  const path = `/api/v1/namespaces/${namespace}/pods/${pod.name}/exec?${query}`;
  new client.Exec(config).handler.connect(path, null, receive).then((opened: WebSocket) => {
    socket = opened.once("close", async () => {
      await pod.until(() => pod.state.is === "failed" || stream.destroyed, REASON_WAIT_MS);
      fail({ message: "the stream to its Pod broke" });
    });
    if (stream.destroyed) socket.terminate();
  }, fail);

  await greeted.promise;
  return { stream, diagnostics };
}
