/** Calls to the engine, each with a time limit. */
import type { Socket } from "node:net";
import { pipeline, type Readable } from "node:stream";
import type Docker from "dockerode";
import { withinLimit } from "../../support/abort.ts";
import { demultiplex } from "./demultiplex.ts";

const CALL_LIMIT_MS = 120_000;

export function call<Result>(
  request: (limit: { abortSignal: AbortSignal }) => Promise<Result>,
  limitMs = CALL_LIMIT_MS,
) {
  return withinLimit(limitMs, (abortSignal) => request({ abortSignal }));
}

export function start(container: Docker.Container): Promise<unknown> {
  return call((limit) => container.start(limit));
}

/** `container.attach` sends its options as a body, which can end up in the guest's stdin. This request has none. */
export function attach(container: Docker.Container): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const request = {
      path: `/containers/${container.id}/attach?`,
      method: "POST",
      options: { stream: true, stdin: true, stdout: true, stderr: true },
      file: Buffer.alloc(0),
      hijack: true,
      isStream: true,
      statusCodes: { 200: true },
    };
    const timer = setTimeout(() => reject(new Error("the engine did not answer")), CALL_LIMIT_MS);
    container.modem.dial(request, (error: Error | null, socket: Socket) => {
      clearTimeout(timer);
      if (error) reject(error);
      else resolve(socket);
    });
  });
}

/** What an attached container prints, and the end of its stderr. */
export function outputOf(socket: Socket): { stdout: Readable; diagnostics(): string } {
  let stderr = "";
  const stdout = demultiplex((chunk) => {
    stderr = `${stderr}${chunk}`.slice(-2000);
  });
  // A failure reaches the reader through `stdout`.
  pipeline(socket, stdout, () => {});
  return { stdout, diagnostics: () => stderr };
}

export async function removal(container: Docker.Container, limitMs: number): Promise<void> {
  await call((limit) => container.wait({ condition: "removed", ...limit }), limitMs).catch((error) => {
    if (error.statusCode !== 404) throw error;
  });
}

/** Never fails: a unit's result stands even if the engine is gone, and the next run sweeps up. */
export async function remove(container: Docker.Container): Promise<void> {
  await call((limit) => container.remove({ force: true, v: true, ...limit }))
    .catch((error) => (error.statusCode === 409 ? removal(container, CALL_LIMIT_MS) : undefined))
    .catch(() => {});
}
