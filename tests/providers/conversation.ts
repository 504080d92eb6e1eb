/** What every dialect is read into and written from. It shares no code with the gateway's form, which it is to test. */
import type { Json } from "../../src/support/json.ts";

export interface Tool {
  name: string;
  description: string;
  /** A JSON Schema. A free-form tool has the one argument `input`. */
  parameters: Json;
  freeform?: boolean;
  namespace?: string;
}

export interface Call {
  id: string;
  name: string;
  /** Empty if they were not a JSON object. */
  arguments: Json;
}

/** One message, or one result of a call. */
export interface Turn {
  role: "system" | "user" | "assistant" | "tool";
  text: string;
  images: number;
  calls: Call[];
  /** Of the call that a result answers. */
  callId?: string;
  /** The reasoning, signatures and labels in the turn that the provider reads. */
  carried: string[];
}

export interface Conversation {
  tools: Tool[];
  turns: Turn[];
}

/** A request as the model sees it. */
export interface View extends Conversation {
  /** The turns of the role `tool`. */
  results: Turn[];
  images: number;
  /** All text of each role, joined. */
  system: string;
  user: string;
}

export interface Reply {
  /** A provider that hides its reasoning only counts or signs this. */
  reasoning?: string;
  text?: string;
  calls?: { name: string; arguments: Json }[];
}

/** `spend-limit` is a stopped account that is told with the status of a throttled one. */
export type Failure = "account-stopped" | "spend-limit" | "throttled" | "overflow" | "bad-key" | "unknown-model";

/** A string is a reply with that text. It is only asked about requests that break no rule. */
export type Model = (view: View) => Decision | Promise<Decision>;
type Decision = string | Reply | { failure: Failure };

export function turn(role: Turn["role"], fields: Partial<Turn> = {}): Turn {
  return { role, text: "", images: 0, calls: [], carried: [], ...fields };
}

export function viewOf({ tools, turns }: Conversation): View {
  const of = (role: Turn["role"]) => turns.filter((each) => each.role === role);
  const textOf = (role: Turn["role"]) =>
    of(role)
      .map(({ text }) => text)
      .join("\n");
  const images = turns.reduce((sum, each) => sum + each.images, 0);
  return { tools, turns, results: of("tool"), images, system: textOf("system"), user: textOf("user") };
}
