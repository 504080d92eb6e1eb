import { digestOfBytes } from "../../support/digest.ts";
import type { Json } from "../../support/json.ts";
import { argumentsOf, type Part, partsOf, type ReplyPart, textOf } from "../protocols/conversation.ts";
import { itemsOf } from "../protocols/history.ts";
import { type Drop, MADE_UP, type Protocol } from "../protocols/protocol.ts";
import { plainId } from "../record/threads.ts";

interface Kept {
  reply: readonly ReplyPart[];
  /** What the gateway said to the model just before. */
  notice: string | undefined;
}

/** A turn of the model's in a request, between the items before it and the next turn. */
interface Turn {
  items: Json[];
  after: Json[];
  parts: Part[];
  kept?: Kept;
}

/**
 * Shows a provider its own replies again as it gave them, with their ids, signatures and reasoning, and the gateway's
 * notices where they stood. A harness may have dropped or rewritten those, or never have been shown them.
 */
export class KeptTurns {
  readonly #protocol: Protocol;
  /** In the order of their arrival. */
  readonly #byKey = new Map<string, Kept[]>();
  #hasSigned = false;

  constructor(protocol: Protocol) {
    this.#protocol = protocol;
  }

  keep(reply: readonly ReplyPart[], notice: string | undefined): void {
    const kept = { reply, notice };
    this.#hasSigned ||= isSigned(reply);
    for (const key of keysOf(reply)) this.#byKey.set(key, [...(this.#byKey.get(key) ?? []), kept]);
  }

  /** `notice` is for the end of the conversation. */
  restore(body: Json, notice: string | undefined, drop: Drop): Json {
    const { history } = this.#protocol;
    if (this.#byKey.size === 0 && !notice) return body;
    const { opening, turns } = this.#split(itemsOf(body, history));
    if (turns.length === 0 && !notice) return body;
    this.#recognise(turns);

    const items = [...opening];
    const say = (text: string | undefined) => {
      const last = items.at(-1);
      if (!text) return;
      if (last && !history.isModels(last)) items.splice(-1, 1, history.withNote(last, text));
      else items.push(history.userSays(text));
    };
    for (const turn of turns) {
      const { kept, parts } = turn;
      if (!kept && this.#hasSigned && partsOf(parts, "call").length > 0) drop("reasoning of a turn that was rewritten");
      say(kept?.notice);
      const rename = this.#renamer(turn);
      const own = turn.items.map(rename);
      items.push(
        ...(kept && isSigned(kept.reply) ? history.restored(own, kept.reply) : own),
        ...turn.after.map(rename),
      );
    }
    say(notice);
    return { ...body, [history.field]: items };
  }

  #split(items: Json[]): { opening: Json[]; turns: Turn[] } {
    const { history, readRequest } = this.#protocol;
    const opening: Json[] = [];
    const turns: Turn[] = [];
    for (const item of items) {
      const last = turns.at(-1);
      if (!history.isModels(item)) (last?.after ?? opening).push(item);
      else if (last?.after.length === 0) last.items.push(item);
      else turns.push({ items: [item], after: [], parts: [] });
    }
    for (const turn of turns) turn.parts = readRequest({ [history.field]: turn.items }).messages[0]?.parts ?? [];
    return { opening, turns };
  }

  /** The surest keys claim their replies first. Equal replies pair off from the end, since compaction drops the earliest. */
  #recognise(turns: Turn[]): void {
    const claimed = new Set<Kept>();
    const keyed = turns.map((turn) => ({ turn, keys: keysOf(turn.parts) })).reverse();
    for (const level of [0, 1, 2]) {
      const left = new Map<string, Kept[]>();
      for (const { turn, keys } of keyed) {
        const key = keys[level];
        if (turn.kept || key === undefined) continue;
        const candidates = left.get(key) ?? this.#byKey.get(key)?.filter((kept) => !claimed.has(kept)) ?? [];
        left.set(key, candidates);
        turn.kept = candidates.pop();
        if (turn.kept) claimed.add(turn.kept);
      }
    }
  }

  /** Gives a turn's calls, and their results, the provider's own ids again. */
  #renamer({ parts, kept }: Turn): (item: Json) => Json {
    const left = partsOf(kept?.reply ?? [], "call");
    const ids = new Map<string, string>();
    for (const call of partsOf(parts, "call")) {
      const named = left.filter(({ name }) => name === call.name);
      const own = named.find(({ id }) => plainId(id) === plainId(call.id)) ?? named[0];
      if (!own) continue;
      left.splice(left.indexOf(own), 1);
      if (own.id !== call.id && !own.id.startsWith(MADE_UP)) ids.set(call.id, own.id);
    }
    return (item) => (ids.size > 0 ? this.#protocol.history.withIds(item, (id) => ids.get(id) ?? id) : item);
  }
}

export function isSigned(reply: readonly ReplyPart[]): boolean {
  return reply.some(({ native }) => native);
}

/** Ways to recognise a reply in a history, the surest first. Some servers give every turn's calls the same ids. */
function keysOf(parts: readonly Part[]): string[] {
  const [call] = partsOf(parts, "call");
  if (!call) return [digestOfBytes(textOf(parts, "").replace(/\s/g, ""))];
  const id = `${plainId(call.id)} ${call.name}`;
  const content = digestOfBytes(call.name + JSON.stringify(argumentsOf(call)));
  return [`${id} ${content}`, content, id];
}
