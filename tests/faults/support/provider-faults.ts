import type { Handler } from "../../support/provider.ts";

const sending =
  (type: string, body: string | Buffer): Handler =>
  (_request, response) =>
    void response.writeHead(200, { "content-type": type }).end(body);

/** Those that pass by themselves, so that asking again cures them. */
export const PASSING_FAULTS: Record<string, Handler> = {
  "429": () => ({ status: 429, headers: { "retry-after-ms": "50" } }),
  "500": () => ({ status: 500 }),
  cut: () => ({ text: "ri", cut: true }),
  reset: (_request, response) => void response.destroy(),
  hang: () => undefined,
  html: sending("text/html", "<html><h1>Bad gateway</h1></html>"),
  bytes: sending("application/json", Buffer.from([0xff, 0, 0x7b, 0xc3, 0x28, 0x0a, 0x0a])),
  "empty-object": sending("application/json", "{}"),
  "bad-events": sending("text/event-stream", 'data: {"choices": [\n\ndata: [DONE]\n\n'),
};

export const PROVIDER_FAULTS: Record<string, Handler> = {
  "401": () => ({ status: 401 }),
  "402": () => ({ status: 402 }),
  ...PASSING_FAULTS,
};
