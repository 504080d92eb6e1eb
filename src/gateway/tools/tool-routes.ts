import type { IncomingMessage, ServerResponse } from "node:http";
import { GATEWAY_ORIGIN } from "../../sandbox/layout.ts";
import { isObject, type Json, objectOf, parseJson, stringOf } from "../../support/json.ts";
import { MATRIX_VERSION } from "../../support/version.ts";
import { readBody, sendJson } from "../http.ts";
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
  const value = parseJson(text, MAX_NESTING);
  return value === undefined ? text : value;
}

/** Newest first. They do not differ in the little that is used here. */
const VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

const INVALID_REQUEST = { code: -32_600, message: "Expected a JSON-RPC request." };
const METHOD_NOT_FOUND = { code: -32_601, message: "This server has only tools." };

/** A stateless MCP server's reply to one message or a batch. A notification gets none. */
async function answerMcp(message: unknown, tools: TaskTools, signal: AbortSignal): Promise<unknown> {
  if (!Array.isArray(message)) return answerOne(message, tools, signal);
  const replies = [];
  for (const item of message.slice(0, 100)) replies.push(await answerOne(item, tools, signal));
  return replies.some(Boolean) ? replies.filter(Boolean) : undefined;
}

async function answerOne(message: unknown, tools: TaskTools, signal: AbortSignal): Promise<Json | undefined> {
  if (!isObject(message)) return { jsonrpc: "2.0", id: null, error: INVALID_REQUEST };
  const { id, method, params } = message;
  if (id === undefined || method === undefined) return undefined;
  const result = await resultOf(method, objectOf(params), tools, signal);
  return { jsonrpc: "2.0", id, ...(result ? { result } : { error: METHOD_NOT_FOUND }) };
}

async function resultOf(method: unknown, params: Json, tools: TaskTools, signal: AbortSignal) {
  switch (method) {
    case "initialize":
      return {
        protocolVersion: VERSIONS.find((version) => version === params.protocolVersion) ?? VERSIONS[0],
        capabilities: { tools: {} },
        serverInfo: { name: "matrix", version: MATRIX_VERSION },
      };
    case "ping":
      return {};
    case "tools/list":
      return {
        tools: tools.all.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters })),
      };
    case "tools/call": {
      const { result, failed } = await tools.call(stringOf(params.name), params.arguments ?? {}, signal);
      return { content: [{ type: "text", text: result }], isError: failed };
    }
  }
}
