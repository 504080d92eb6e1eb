import { ANTHROPIC } from "./anthropic/index.ts";
import { CHAT } from "./chat/index.ts";
import { GEMINI } from "./gemini/index.ts";
import type { Protocol } from "./protocol.ts";
import { RESPONSES } from "./responses/index.ts";

/** A protocol is one folder, and its place in this list. */
const LIST = [CHAT, RESPONSES, ANTHROPIC, GEMINI];

export type Api = (typeof LIST)[number]["api"];

export const APIS = LIST.map(({ api }) => api);

export const PROTOCOLS = Object.fromEntries(LIST.map((each) => [each.api, each])) as Record<Api, Protocol<Api>>;

/** By which a harness finds a gateway, given the protocol that it says it speaks. */
export function clientVariables(origin: string, key: string, spoken: string): Record<string, string> {
  const offered = LIST.filter(({ api, hidesVariables }) => api === spoken || !hidesVariables);
  return Object.assign({}, ...offered.map(({ variables }) => variables(origin, key)));
}
