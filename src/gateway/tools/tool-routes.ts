import type { IncomingMessage, ServerResponse } from "node:http";
import { excessOfJson } from "../../json-limits.ts";
import { GATEWAY_ORIGIN } from "../../sandbox/layout.ts";
import { readBody, sendJson } from "../http.ts";
import { parseJson } from "../json.ts";
import { answerMcp } from "./mcp.ts";
import type { TaskTools } from "./task-tools.ts";

export const TOOL_VARIABLES = { MATRIX_MCP_URL: `${GATEWAY_ORIGIN}/mcp`, MATRIX_TOOLS_URL: `${GATEWAY_ORIGIN}/tools` };

export const TOOL_PATH = /^\/(mcp|tools(\/.+)?)$/;

const MAX_ARGUMENTS_MB = 1;
const MAX_NESTING = 64;

/** Serves a path that `TOOL_PATH` matches. */
export async function routeTools(
  request: IncomingMessage,
  response: ServerResponse,
  path: string,
  tools: TaskTools,
  signal: AbortSignal,
): Promise<void> {
  // The command has no JSON parser, and its client drops the body of an error.
  const isCommand = request.headers.accept === "text/plain";
  const sendText = (failed: boolean, text: string) => void response.end(`${failed ? 1 : 0}${text}`);

  if (path === "/tools") {
    const list = tools.all.map(({ name, description, parameters, forbidden }) => ({
      name,
      description,
      parameters,
      forbidden,
    }));
    if (isCommand) sendText(false, list.map((tool) => JSON.stringify(tool)).join("\n"));
    else sendJson(response, 200, list);
  } else if (request.method !== "POST") {
    response.writeHead(405, { allow: "POST" }).end();
  } else if (path === "/mcp") {
    const reply = await answerMcp(await readArguments(request), tools, signal);
    if (reply) sendJson(response, 200, reply);
    else response.writeHead(202).end();
  } else {
    const name = path.slice("/tools/".length);
    const outcome = await tools.call(name, await readArguments(request), signal);
    if (isCommand) sendText(outcome.failed, outcome.result);
    else sendJson(response, tools.has(name) ? 200 : 404, outcome);
  }
}

/** What is not JSON, or is nested too deeply to be recorded as JSON, stays text. */
async function readArguments(request: IncomingMessage): Promise<unknown> {
  const text = (await readBody(request, MAX_ARGUMENTS_MB)).trim() || "{}";
  const value = excessOfJson(text, MAX_NESTING) ? undefined : parseJson(text);
  return value === undefined ? text : value;
}
