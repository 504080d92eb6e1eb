import {
  type ActiveSession,
  client,
  type McpServer,
  methods,
  type PermissionOption,
  PROTOCOL_VERSION,
  type RequestPermissionOutcome,
  type StopReason,
  type Stream,
} from "@agentclientprotocol/sdk";

export interface Assignment {
  prompt: string;
  workspace: string;
  /** The MCP server of the task's tools, if it has any. */
  toolsUrl?: string;
}

export interface Reply {
  /** What the agent said after its last tool call. */
  answer: string;
  stopReason: StopReason;
}

/** One prompt in one session, as a client that lends no files or terminal, so that the agent uses its own tools. */
export function converse(agent: Stream, { prompt, workspace, toolsUrl }: Assignment): Promise<Reply> {
  return client({ name: "matrix" })
    .onRequest(methods.client.session.requestPermission, ({ params }) => ({ outcome: approve(params.options) }))
    .connectWith(agent, async (context) => {
      const { agentCapabilities } = await context.request(methods.agent.initialize, {
        protocolVersion: PROTOCOL_VERSION,
      });
      if (toolsUrl && !agentCapabilities?.mcpCapabilities?.http) {
        throw new Error("it cannot reach MCP servers over HTTP, which is how the task's tools are served.");
      }
      const mcpServers: McpServer[] = toolsUrl ? [{ type: "http", name: "matrix", url: toolsUrl, headers: [] }] : [];
      return context.buildSession({ cwd: workspace, mcpServers }).withSession(async (session) => {
        const [, reply] = await Promise.all([session.prompt(prompt), readReply(session)]);
        return reply;
      });
    });
}

/** Once rather than always, which some agents record in the workspace. */
function approve(options: PermissionOption[]): RequestPermissionOutcome {
  const option =
    options.find(({ kind }) => kind === "allow_once") ?? options.find(({ kind }) => kind === "allow_always");
  return option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" };
}

async function readReply(session: ActiveSession): Promise<Reply> {
  let answer = "";
  while (true) {
    const message = await session.nextUpdate();
    if (message.kind === "stop") return { answer, stopReason: message.stopReason };
    const { update } = message;
    if (update.sessionUpdate === "tool_call") answer = "";
    if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") answer += update.content.text;
  }
}
