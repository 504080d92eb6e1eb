import { MATRIX_VERSION } from "../../version.ts";
import { isObject, type Json, objectOf, stringOf } from "../json.ts";
import type { TaskTools } from "./task-tools.ts";

/** Newest first. They do not differ in the little that is used here. */
const VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

const INVALID_REQUEST = { code: -32_600, message: "Expected a JSON-RPC request." };
const METHOD_NOT_FOUND = { code: -32_601, message: "This server has only tools." };

/** A stateless MCP server's reply to one message or a batch. A notification gets none. */
export async function answerMcp(message: unknown, tools: TaskTools, signal: AbortSignal): Promise<unknown> {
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
