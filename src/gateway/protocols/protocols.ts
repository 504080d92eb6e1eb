import { ANTHROPIC } from "./anthropic/index.ts";
import { CHAT } from "./chat/index.ts";
import type { Protocol } from "./protocol.ts";
import { RESPONSES } from "./responses/index.ts";

/** A protocol is one folder, and its place in this list. */
const LIST = [CHAT, RESPONSES, ANTHROPIC];

export type Api = (typeof LIST)[number]["api"];

export const APIS = LIST.map(({ api }) => api);

export const PROTOCOLS = Object.fromEntries(LIST.map((each) => [each.api, each])) as Record<Api, Protocol<Api>>;

/** By which the clients of every protocol find a gateway. */
export function clientVariables(origin: string, key: string): Record<string, string> {
  return Object.assign({}, ...LIST.map(({ variables }) => variables(origin, key)));
}
