import { type Json, numberOf, objectOf, objectsOf, stringOf } from "../../../support/json.ts";
import type { Message, ReplyEvent } from "../conversation.ts";
import { readUsage } from "../openai.ts";
import type { StreamReader } from "../protocol.ts";
import { readCall, readItem } from "./request.ts";

const DELTAS = new Map<unknown, "text" | "reasoning" | "arguments">([
  ["response.output_text.delta", "text"],
  ["response.refusal.delta", "text"],
  ["response.reasoning_text.delta", "reasoning"],
  ["response.reasoning_summary_text.delta", "reasoning"],
  ["response.function_call_arguments.delta", "arguments"],
]);

export function readReply(response: Json): ReplyEvent[] | undefined {
  return Array.isArray(response.output)
    ? new ResponsesReader().read({ type: "response.completed", response })
    : undefined;
}

/** The first unfinished item is passed on as it arrives. One that overlaps it is passed on whole, in its turn. */
export class ResponsesReader implements StreamReader {
  readonly #finished = new Map<number, Json>();
  readonly #overlapping = new Set<number>();
  #current = 0;
  #announced = false;
  #streamed = false;

  read(data: Json): ReplyEvent[] {
    const index = numberOf(data.output_index) ?? this.#current;
    const item = objectOf(data.item);
    if (data.type === "response.completed" || data.type === "response.incomplete") {
      return this.#end(objectOf(data.response));
    }
    if (data.type === "response.output_item.done") {
      this.#finished.set(index, item);
      return this.#release();
    }
    if (index !== this.#current) this.#overlapping.add(index);
    if (this.#overlapping.has(index)) return [];

    if (data.type === "response.output_item.added" && item.type === "function_call") {
      this.#announced = true;
      const { id, name } = readCall(item);
      return [{ type: "call", id, name }];
    }
    if (data.type === "response.reasoning_summary_part.added" && this.#streamed) {
      return [{ type: "reasoning", text: "\n\n" }];
    }
    const type = DELTAS.get(data.type);
    const text = stringOf(data.delta);
    if (!type || !text || (type === "arguments" && !this.#announced)) return [];
    this.#streamed = true;
    return [{ type, text }];
  }

  #end(response: Json): ReplyEvent[] {
    for (const [index, item] of objectsOf(response.output).entries()) this.#finished.set(index, item);
    const { reason } = objectOf(response.incomplete_details);
    return [
      ...this.#release(),
      { type: "id", id: stringOf(response.id) },
      ...readUsage(response.usage),
      { type: "finish", reason: reason === "content_filter" ? "filtered" : reason ? "length" : "stop" },
    ];
  }

  #release(): ReplyEvent[] {
    const events: ReplyEvent[] = [];
    for (let item = this.#finished.get(this.#current); item; item = this.#finished.get(++this.#current)) {
      const isNew = ({ type }: ReplyEvent) =>
        type === "seal" || type === "mark" || !(type === "call" ? this.#announced : this.#streamed);
      events.push(...eventsOf(item).filter(isNew));
      this.#announced = false;
      this.#streamed = false;
    }
    return events;
  }
}

function eventsOf(item: Json): ReplyEvent[] {
  const messages: Message[] = [];
  const unread: string[] = [];
  readItem(item, messages, unread);
  const events = (messages[0]?.parts ?? []).flatMap((part): ReplyEvent[] => {
    if (part.type === "text") return [part];
    if (part.type === "reasoning") return [...(part.text ? [part] : []), { type: "seal", native: item }];
    if (part.type !== "call") return [];
    const { id, name, arguments: text } = part;
    return [{ type: "call", id, name }, ...(text ? [{ type: "arguments" as const, text }] : [])];
  });
  if (item.type === "message" && item.phase) events.push({ type: "mark", native: { phase: item.phase } });
  return [...events, ...unread.map((what) => ({ type: "unread" as const, what }))];
}
