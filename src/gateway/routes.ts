import type { IncomingMessage, ServerResponse } from "node:http";
import type { Model } from "../catalog/model.ts";
import { isObject, type Json, jsonOrProblem } from "../support/json.ts";
import { CallFailure } from "./calls/call-failure.ts";
import { serveEmbeddings } from "./calls/embeddings.ts";
import type { ModelCalls } from "./calls/model-calls.ts";
import { serveCall } from "./calls/pipeline.ts";
import { modelNameOf } from "./calls/reply-writer.ts";
import { readBody, sendJson } from "./http.ts";
import { CHAT, PROTOCOLS } from "./protocols/protocols.ts";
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
  // Clients disagree on whether a base URL includes /v1.
  const path = (request.url ?? "").replace(/^(\/+v1)*\/+/, "/").replace(/\/?(\?.*)?$/, "");
  const posted = request.method === "POST" ? path : undefined;
  const protocol = Object.values(PROTOCOLS).find((candidate) => candidate.path === posted);
  // A model that is never shown a granted value cannot repeat it, in pieces that no filter would find.
  const readForModel = async () => redactor.data(await readJson(request));
  try {
    if (protocol) {
      await serveCall({ protocol, body: await readForModel(), headers: request.headers, signal }, response, calls);
    } else if (posted === "/embeddings") {
      sendJson(response, 200, await serveEmbeddings(await readForModel(), signal, calls));
    } else if (posted === "/messages/count_tokens") {
      sendJson(response, 200, {
        input_tokens: estimateInput(PROTOCOLS.anthropic.readRequest(await readJson(request))),
      });
    } else if (path === "/models") {
      sendJson(response, 200, { object: "list", data: [describe(model)], has_more: false });
    } else if (path.startsWith("/models/")) {
      sendJson(response, 200, describe(model));
    } else if (tools.all.length > 0 && TOOL_PATH.test(path)) {
      await routeTools(request, response, path, tools, signal);
    } else {
      throw new CallFailure("rejected", 404, `The gateway does not serve ${request.method} ${path || "/"}.`);
    }
  } catch (error) {
    const failure = CallFailure.from(error);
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
  const { value, problem = "is not a JSON object" } = jsonOrProblem(await readBody(request, MAX_REQUEST_MB));
  if (!isObject(value)) throw new CallFailure("rejected", 400, `The request's body ${problem}.`);
  return value;
}
