/** Finds a provider's earlier replies in a request, to tell which still have their reasoning. */
import { isDeepStrictEqual } from "node:util";
import type { Call, Turn } from "./conversation.ts";
import type { Written } from "./dialect.ts";

export interface GivenReply {
  /** The index of the request that it answered. */
  request: number;
  text: string;
  calls: Call[];
  wanted: Written["wanted"];
}

/** A reply is named by the index of its request. A turn that the provider never gave is in neither list. */
export interface History {
  intact: number[];
  /** `missing` has the provider's names for what did not come back, such as `signature`. */
  lost: { reply: number; missing: string[] }[];
}

export function historyOf(turns: readonly Turn[], given: readonly GivenReply[]): History {
  const history: History = { intact: [], lost: [] };
  for (const turn of turns.filter(({ role }) => role === "assistant")) {
    const missingFrom = ({ wanted }: GivenReply) =>
      Object.entries(wanted).flatMap(([name, value]) => (value && !turn.carried.includes(value) ? [name] : []));
    const candidates = candidatesFor(turn, given);
    const whole = candidates.findLast((reply) => missingFrom(reply).length === 0);
    const latest = candidates.at(-1);
    if (whole) history.intact.push(whole.request);
    else if (latest) history.lost.push({ reply: latest.request, missing: missingFrom(latest) });
  }
  return history;
}

/** By the calls' ids, else by the content, since a harness may replace ids and fill in arguments. */
function candidatesFor(turn: Turn, given: readonly GivenReply[]): GivenReply[] {
  const plain = (id: string) => id.replace(/[^a-z0-9]/gi, "");
  const byId = given.filter(({ calls }) =>
    calls.some((call) => turn.calls.some(({ id }) => plain(id) === plain(call.id))),
  );
  if (byId.length > 0) return byId;
  const isSame = (sent: Call, back: Call) =>
    sent.name === back.name && isDeepStrictEqual({ ...back.arguments, ...sent.arguments }, back.arguments);
  return given.filter(({ text, calls }) =>
    turn.calls.length > 0
      ? turn.calls.every((back) => calls.some((sent) => isSame(sent, back)))
      : text.trim() !== "" && text.trim() === turn.text.trim(),
  );
}
