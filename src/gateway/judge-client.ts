import type { OpenAI } from "openai";
import type { RemoteModel } from "../catalog/model.ts";
import { CallFailure } from "./calls/call-failure.ts";
import { ModelCall, NOWHERE, type Sink, usagesOf } from "./calls/model-call.ts";
import { WaitClock } from "./calls/wait-clock.ts";
import { CHAT, PROTOCOLS } from "./protocols/protocols.ts";
import type { Provider } from "./providers/provider.ts";
import { RemoteUpstream } from "./providers/remote-model.ts";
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
  const upstream = new RemoteUpstream(model, provider, { webAccess: false, drop: () => {} }, new WaitClock());
  const usages: Usage[] = [];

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
    const call = new ModelCall({ protocol, body: JSON.parse(String(init?.body)), headers: {}, sink, signal }, model);
    try {
      await upstream.answer(call);
      call.finish();
    } catch (error) {
      if (!(error instanceof CallFailure)) throw error;
      call.fail(error);
    } finally {
      usages.push(...usagesOf(call));
    }
    return new Response(call.sent, head);
  };

  const options = { apiKey: "unused", baseURL: "http://gateway.invalid", maxRetries: 0, timeout: LONGEST_TIMEOUT_MS };
  return { client: new OpenAI({ ...options, fetch }), usage: () => totalUsage(usages) };
}
