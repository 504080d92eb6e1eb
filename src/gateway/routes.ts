import type { IncomingMessage, ServerResponse } from "node:http";
import { limitsOf } from "../catalog/models/limits.ts";
import type { Model } from "../catalog/models/model.ts";
import { isObject, type Json, jsonOrProblem } from "../support/json.ts";
import { CallFailure } from "./calls/call-failure.ts";
import { serveEmbeddings } from "./calls/embeddings.ts";
import type { ModelCalls } from "./calls/model-calls.ts";
import { serveCall } from "./calls/pipeline.ts";
import { modelNameOf } from "./calls/reply-writer.ts";
import { readBody, sendJson } from "./http.ts";
import { CHAT } from "./protocols/chat/index.ts";
import type { Protocol } from "./protocols/protocol.ts";
import { PROTOCOLS } from "./protocols/protocols.ts";
import type { Images } from "./record/images.ts";
import type { Redactor } from "./record/redactor.ts";
import { estimateInput } from "./record/usage.ts";
import type { TaskTools } from "./tools/task-tools.ts";
import { routeTools, TOOL_PATH } from "./tools/tool-routes.ts";

const MAX_REQUEST_MB = 64;

export interface Services {
  model: Model;
  calls: ModelCalls;
  tools: TaskTools;
  redactor: Redactor;
}

/** Every path that a sandbox can reach. Nothing but a model call ever goes to a provider. */
export async function route(
  request: IncomingMessage,
  response: ServerResponse,
  signal: AbortSignal,
  { model, calls, tools, redactor }: Services,
): Promise<void> {
  const endpoint = endpointOf(request);
  const { path, protocol } = endpoint;
  // A model that is never shown a granted value cannot repeat it, in pieces that no filter would find.
  const readForModel = async (images?: Images) => redactor.data(await readJson(request, images));
  try {
    if (protocol && endpoint.asks === "call") {
      const body = bodyAt(endpoint, await readForModel(calls.images));
      await serveCall({ protocol, body, headers: request.headers, signal }, response, calls);
    } else if (request.method === "POST" && path === "/embeddings") {
      sendJson(response, 200, await serveEmbeddings(await readForModel(), signal, calls));
    } else if (tools.all.length > 0 && TOOL_PATH.test(path)) {
      await routeTools(request, response, path, tools, signal);
    } else {
      const answer = await answerAbout(model, endpoint, request, calls.images);
      if (!answer)
        throw new CallFailure("rejected", 404, `The gateway does not serve ${request.method} ${path || "/"}.`);
      sendJson(response, 200, answer);
    }
  } catch (error) {
    const failure = CallFailure.from(error);
    if (response.headersSent) response.end();
    else sendJson(response, failure.status, (protocol ?? CHAT).writeError(failure));
  }
}

interface Endpoint {
  path: string;
  protocol?: Protocol;
  asks?: "call" | "count";
}

export function endpointOf({ url = "", method }: IncomingMessage): Endpoint {
  // Clients disagree on whether a base URL includes /v1.
  const [, path = "", query = ""] = /^(.*?)\/?(?:\?(.*))?$/s.exec(url.replace(/^(\/+v1)*\/+/, "/")) ?? [];
  for (const protocol of method === "POST" ? Object.values(PROTOCOLS) : []) {
    const asks = protocol.route(path, query);
    if (asks) return { path, protocol, asks };
  }
  return { path };
}

export function bodyAt({ protocol, path }: Endpoint, body: Json): Json {
  return protocol?.fromWire?.(body, path) ?? body;
}

/** For the paths that the gateway answers without asking the model. */
export async function answerAbout(
  model: Model,
  endpoint: Endpoint,
  request: IncomingMessage,
  images?: Images,
): Promise<Json | undefined> {
  const { path, protocol } = endpoint;
  if (protocol?.writeCount) {
    return protocol.writeCount(estimateInput(protocol.readRequest(bodyAt(endpoint, await readJson(request, images)))));
  }
  if (path === "/models") return { object: "list", data: [describe(model)], has_more: false };
  return path.startsWith("/models/") ? describe(model) : undefined;
}

/** Under each of the names that harnesses look for. */
function describe(model: Model): Json {
  const id = modelNameOf(model);
  const { context_window, max_output_tokens } = limitsOf(model);
  const limits = { context_window, context_length: context_window, max_model_len: context_window, max_output_tokens };
  return { id, object: "model", type: "model", display_name: id, created: 0, owned_by: "matrix", ...limits };
}

/** With `images`, those of the request go there, and it holds their tickets. */
export async function readJson(request: IncomingMessage, images?: Images): Promise<Json> {
  const text = await readBody(request, MAX_REQUEST_MB, images && ((chunks) => images.takeFrom(chunks)));
  const { value, problem = "is not a JSON object" } = jsonOrProblem(text);
  if (!isObject(value)) throw new CallFailure("rejected", 400, `The request's body ${problem}.`);
  images?.giveBackTexts(value);
  return value;
}
