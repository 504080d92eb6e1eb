import type { IncomingMessage, ServerResponse } from "node:http";
import type { Model } from "../catalog/model.ts";
import { Failure } from "./failure.ts";
import { isObject, type Json, parseJson } from "./json.ts";
import { modelNameOf } from "./model-call.ts";
import type { ModelCalls } from "./model-calls.ts";
import { CHAT, PROTOCOLS } from "./protocols/protocols.ts";
import { estimateInput } from "./usage.ts";

const MAX_REQUEST_BYTES = 64 * 2 ** 20;

export interface Services {
  model: Model;
  calls: ModelCalls;
}

/** Every path that a sandbox can reach. Nothing but a model call ever goes to a provider. */
export async function route(
  request: IncomingMessage,
  response: ServerResponse,
  signal: AbortSignal,
  { model, calls }: Services,
): Promise<void> {
  // Clients disagree on whether a base URL includes /v1.
  const path = (request.url ?? "").replace(/^(\/+v1)*\/+/, "/").replace(/\/?(\?.*)?$/, "");
  const posted = request.method === "POST" ? path : undefined;
  const protocol = Object.values(PROTOCOLS).find((candidate) => candidate.path === posted);
  try {
    if (protocol) {
      await calls.serve({ protocol, body: await readJson(request), headers: request.headers, sink: response, signal });
    } else if (posted === "/embeddings") {
      sendJson(response, 200, await calls.serveEmbeddings(await readJson(request), signal));
    } else if (posted === "/messages/count_tokens") {
      sendJson(response, 200, {
        input_tokens: estimateInput(PROTOCOLS.anthropic.readRequest(await readJson(request))),
      });
    } else if (path === "/models") {
      sendJson(response, 200, { object: "list", data: [describe(model)], has_more: false });
    } else if (path.startsWith("/models/")) {
      sendJson(response, 200, describe(model));
    } else {
      throw new Failure("rejected", 404, `The gateway does not serve ${request.method} ${path || "/"}.`);
    }
  } catch (error) {
    const failure = Failure.from(error);
    if (response.headersSent) response.end();
    else sendJson(response, failure.status, (protocol ?? CHAT).writeError(failure));
  }
}

/** Under each of the names that harnesses look for. */
function describe(model: Model): Json {
  const id = modelNameOf(model);
  const { context_window, max_output_tokens } = model;
  const limits = { context_window, context_length: context_window, max_model_len: context_window, max_output_tokens };
  return { id, object: "model", type: "model", display_name: id, created: 0, owned_by: "matrix", ...limits };
}

async function readJson(request: IncomingMessage): Promise<Json> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  // Read to the end even when too large: a client that is still sending would not see the refusal.
  for await (const chunk of request) {
    bytes += chunk.length;
    if (bytes <= MAX_REQUEST_BYTES) chunks.push(chunk);
  }
  if (bytes > MAX_REQUEST_BYTES) throw new Failure("rejected", 413, "The request is over 64 MB.");
  const body = parseJson(Buffer.concat(chunks).toString());
  if (!isObject(body)) throw new Failure("rejected", 400, "The request's body is not a JSON object.");
  return body;
}

function sendJson(response: ServerResponse, status: number, body: Json | string): void {
  response
    .writeHead(status, { "content-type": "application/json" })
    .end(typeof body === "string" ? body : JSON.stringify(body));
}
