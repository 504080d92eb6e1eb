/** Runs in a sandbox, where a task's MCP servers are, and lends their tools to the gateway. */
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import type { McpServer } from "../../catalog/tasks/task.ts";
import { messageOf } from "../../support/errors.ts";
import { BRIDGE_PORT, SERVERS_VARIABLE, type ToolRequest } from "./protocol.ts";

/** The task's own time limit is what ends a slow call. */
const CALL_TIMEOUT_MS = 2 ** 30;

const { servers, nodeOptions }: { servers: McpServer[]; nodeOptions?: string } = JSON.parse(
  process.env[SERVERS_VARIABLE] ?? "",
);
const clients = new Map<string, Client>();

function transportOf(server: McpServer) {
  if (server.transport === "stdio") {
    const [command = "", ...args] = server.argv;
    return new StdioClientTransport({ command, args, env: { ...process.env, NODE_OPTIONS: nodeOptions ?? "" } });
  }
  const Transport = server.transport === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return new Transport(new URL(server.url), { requestInit: { headers: server.headers } });
}

async function toolsOf(server: McpServer) {
  const client = new Client({ name: "matrix", version: "1" });
  clients.set(server.name, client);
  await client.connect(transportOf(server));
  const pages = [await client.listTools()];
  for (const { nextCursor: cursor } of pages) if (cursor) pages.push(await client.listTools({ cursor }));
  return pages
    .flatMap(({ tools }) => tools)
    .map(({ name, description = "", inputSchema }) => ({
      server: server.name,
      name,
      description,
      parameters: inputSchema,
    }));
}

async function call({ server, name, input }: ToolRequest) {
  const reply = await clients
    .get(server)
    ?.callTool({ name, arguments: input }, undefined, { timeout: CALL_TIMEOUT_MS });
  const { content, isError = false } = reply as CallToolResult;
  return {
    result: content.map((part) => (part.type === "text" ? part.text : `[${part.type}]`)).join("\n"),
    failed: isError,
  };
}

async function main(): Promise<void> {
  const lists = servers.map((server) =>
    toolsOf(server).catch((error) => {
      console.error(`${server.name}: ${messageOf(error)}`);
      process.exit(1);
    }),
  );
  const tools = (await Promise.all(lists)).flat();
  const host = connect(BRIDGE_PORT, "127.0.0.1");
  const send = (message: unknown) => host.write(`${JSON.stringify(message)}\n`);
  send(tools);
  for await (const line of createInterface({ input: host })) {
    const request: ToolRequest = JSON.parse(line);
    void call(request)
      .catch((error) => ({ result: messageOf(error), failed: true }))
      .then((outcome) => send({ id: request.id, ...outcome }));
  }
}

void main();
