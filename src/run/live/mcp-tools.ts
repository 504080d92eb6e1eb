import { EventEmitter, once } from "node:events";
import type { Duplex } from "node:stream";
import { describeFile } from "../../catalog/files/files.ts";
import type { McpServer } from "../../catalog/tasks/task.ts";
import type { TaskTool } from "../../catalog/tasks/tools.ts";
import { BRIDGE_PORT, SERVERS_VARIABLE, type ToolRequest, toolList, toolReply } from "../../guest/mcp/protocol.ts";
import { GUEST_DIR } from "../../sandbox/layout.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { UnitError } from "../../support/errors.ts";
import { parseJson } from "../../support/json.ts";
import { assetPath } from "../../support/paths.ts";
import { describeFailure, type Setting } from "./commands.ts";

const BRIDGE = "/opt/matrix/mcp.cjs";
const MAX_LINE_CHARACTERS = 16 * 2 ** 20;

/** Adds the servers' tools to the task's own, so that the gateway serves them to every harness and records each call. */
export async function connectMcp(
  sandbox: Sandbox,
  servers: McpServer[],
  own: readonly TaskTool[],
  setting: Setting,
): Promise<TaskTool[]> {
  const arrival = Promise.withResolvers<Duplex>();
  await Promise.all([
    sandbox.listen(BRIDGE_PORT, arrival.resolve),
    sandbox.upload([describeFile(assetPath("dist", "mcp.cjs"), BRIDGE)]),
  ]);
  const nodeOptions = setting.env?.NODE_OPTIONS ?? sandbox.image.env.NODE_OPTIONS;
  const env = { ...setting.env, NODE_OPTIONS: "", [SERVERS_VARIABLE]: JSON.stringify({ servers, nodeOptions }) };
  sandbox
    .run({ ...setting, env, argv: [`${GUEST_DIR}/bin/matrix-guest`, BRIDGE] })
    .then(
      (result) => arrival.reject(new UnitError("sandbox", `connecting to the MCP servers ${describeFailure(result)}`)),
      arrival.reject,
    );

  const bridge = await arrival.promise;
  const lines = linesOf(bridge);
  const listed = toolList.safeParse((await lines.next()).value).data;
  if (!listed) throw new UnitError("sandbox", "the MCP servers' list of tools is malformed, or has over 500");
  const ask = callsOver(bridge, lines);
  const isShared = (name: string) => [...own, ...listed].filter((tool) => tool.name === name).length > 1;
  const lent = listed.map(({ server, name, description, parameters }) => ({
    name: (isShared(name) ? `${server}_${name}` : name).replace(/[^\w-]/g, "_"),
    description,
    parameters,
    forbidden: false,
    replies: [],
    call: (input: ToolRequest["input"], signal: AbortSignal) => ask({ server, name, input }, signal),
  }));
  return [...own, ...lent];
}

function callsOver(bridge: Duplex, lines: AsyncIterable<unknown>) {
  const replies = new EventEmitter().setMaxListeners(0);
  const gone = new AbortController();
  const relay = async () => {
    for await (const line of lines) {
      const reply = toolReply.parse(line);
      replies.emit(`${reply.id}`, { result: reply.result, failed: reply.failed });
    }
  };
  const end = () => gone.abort();
  relay().then(end, end);

  let count = 0;
  return async (request: Omit<ToolRequest, "id">, signal: AbortSignal) => {
    const id = ++count;
    bridge.write(`${JSON.stringify({ id, ...request })}\n`);
    const [outcome] = await once(replies, `${id}`, { signal: AbortSignal.any([signal, gone.signal]) }).catch(() => [
      { result: "The tool's server has stopped.", failed: true },
    ]);
    return outcome;
  };
}

async function* linesOf(stream: Duplex): AsyncGenerator<unknown> {
  let pending = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    const [rest, ...begun] = chunk.split("\n");
    pending += rest;
    for (const next of begun) {
      yield parseJson(pending);
      pending = next;
    }
    if (pending.length > MAX_LINE_CHARACTERS) return;
  }
}
