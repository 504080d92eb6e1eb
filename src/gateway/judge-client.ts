import type { OpenAI } from "openai";
import type { RemoteModel } from "../catalog/models/model.ts";
import { AgentClock } from "./calls/agent-clock.ts";
import { usagesOf } from "./calls/budget.ts";
import { modelCallOf } from "./calls/model-call.ts";
import { serveAlone } from "./calls/pipeline.ts";
import { NOWHERE, type Sink } from "./calls/reply-writer.ts";
import { CHAT } from "./protocols/chat/index.ts";
import { PROTOCOLS } from "./protocols/protocols.ts";
import type { Provider } from "./providers/provider.ts";
import { RemoteUpstream, type UpstreamSetting } from "./providers/remote-model.ts";
import { WholePrompts } from "./providers/whole-prompts.ts";
import type { Usage } from "./record/trajectory.ts";
import { totalUsage } from "./record/usage.ts";

export interface MeteredClient {
  client: OpenAI;
  /** Of every call made through this client so far. */
  usage(): Usage;
}

/** The gateway's own limits and retries bound a call, so the client's timeout must never come first. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/** An `openai` client whose calls are served in this process, like a harness's. */
export async function meteredClient(model: RemoteModel, provider: Provider): Promise<MeteredClient> {
  const { OpenAI } = await import("openai");
  const usages: Usage[] = [];
  const setting: UpstreamSetting = {
    webAccess: false,
    drop: () => {},
    onProbe: (call, answer) => usages.push(...usagesOf(call, answer)),
  };
  const remote = new RemoteUpstream(model, provider, setting, new AgentClock());
  const upstream = new WholePrompts(remote, remote);

  const fetch = async (url: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const protocol = Object.values(PROTOCOLS).find(({ path }) => String(url).endsWith(path)) ?? CHAT;
    let head: ResponseInit = {};
    const sink: Sink = {
      ...NOWHERE,
      writeHead: (status, headers) => {
        head = { status, headers };
      },
    };
    const signal = init?.signal ?? new AbortController().signal;
    const call = modelCallOf({ protocol, body: JSON.parse(String(init?.body)), headers: {}, signal }, model);
    const served = await serveAlone(call, sink, upstream);
    usages.push(...served.usages);
    signal.throwIfAborted();
    return new Response(served.text, head);
  };

  const options = { apiKey: "unused", baseURL: "http://gateway.invalid", maxRetries: 0, timeout: LONGEST_TIMEOUT_MS };
  return { client: new OpenAI({ ...options, fetch }), usage: () => totalUsage(usages) };
}
