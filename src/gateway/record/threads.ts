import { digestOf, digestOfBytes } from "../../support/digest.ts";
import { latestTurn, type Part, type Prompt, partsOf, textFrom, textOf } from "../protocols/conversation.ts";

/** A run of calls, each of which holds the reply to an earlier one. */
export interface Thread {
  /** A digest of the tools' names at its first call; empty without tools. */
  tools: string;
  /** The same at its latest call, since an agent may load more tools as it goes. */
  latestTools: string;
  housekeeping: boolean;
  holdsTask: boolean;
  /** The thread whose history it borrowed without its tools. */
  parent?: Thread;
  /** The numbers of its answered calls. */
  calls: number[];
}

const HOUSEKEEPING = [
  /\btitle generator\b|\b(conversation|session|chat|thread) title\b/i,
  /\b(generate|write|create|suggest)\b[^.\n]{0,60}\btitle\b[^.\n]{0,80}\b(conversation|session|chat|thread)/i,
  /\b(summar(y|i[sz]e|i[sz]ing)|distilling)\b[^.\n]{0,40}\b(conversation|chat history)/i,
  /\bcontext (checkpoint|summari[sz]ation)\b|\bstate summary for an? [^.\n]{0,20}\bagent\b/i,
  /\bassistant is stuck in\b[^.\n]{0,20}\bloop\b/i,
];
const OPENING_CHARACTERS = 600;

/** Whether a call asks for a title, a summary of the history or a check for loops, rather than for work on the task. */
export function isHousekeeping({ messages, tools }: Prompt, taskPrompt: string): boolean {
  const asks = (text: string) => {
    const opening = text.replace(taskPrompt.trim(), "").slice(0, OPENING_CHARACTERS);
    return HOUSEKEEPING.some((pattern) => pattern.test(opening));
  };
  const last = latestTurn(messages)
    .findLast(({ role }) => role === "user")
    ?.parts.at(-1);
  const request = last?.type === "text" ? last.text : "";
  if (tools.length === 0) return asks(request) || asks(textFrom("system", messages));
  return messages.some(({ role }) => role === "assistant") && asks(request);
}

/** Some harnesses keep only the letters and digits of a call's id. */
export function plainId(id: string): string {
  return id.replace(/[^a-z0-9]/gi, "");
}

/** Sorts calls into threads by the replies they hold, so that a changing system prompt does not matter. */
export class Threads {
  readonly #taskPrompt: string;
  readonly #threads: Thread[] = [];
  readonly #byReply = new Map<string, Thread>();
  /** Whether any call, answered or not, was for work on the task. */
  #hasWork = false;

  constructor(taskPrompt: string) {
    this.#taskPrompt = taskPrompt.trim();
  }

  /** The thread that a call continues, or a new one. */
  place(prompt: Prompt): Thread {
    const { messages } = prompt;
    const housekeeping = isHousekeeping(prompt, this.#taskPrompt);
    this.#hasWork ||= !housekeeping;
    const tools = prompt.tools.length > 0 ? digestOf(prompt.tools.map(({ name }) => name).sort()) : "";
    const earlier = this.#continued(prompt);
    if (earlier && !housekeeping && Boolean(tools) === Boolean(earlier.tools)) {
      earlier.latestTools = tools;
      return earlier;
    }
    const holdsTask = textFrom("user", messages).includes(this.#taskPrompt);
    return { tools, latestTools: tools, housekeeping, holdsTask, parent: tools ? undefined : earlier, calls: [] };
  }

  answered(thread: Thread, call: number, reply: readonly Part[]): void {
    if (thread.calls.push(call) === 1) this.#threads.push(thread);
    if (!thread.housekeeping) for (const key of keysOf(reply)) this.#byReply.set(key, thread);
  }

  /** 0 for the main thread and the rest from 1. Only hindsight tells a compacted history from a sub-agent. */
  numbered(): Map<Thread, number> {
    const main = new Set(this.#main());
    let next = 1;
    return new Map(this.#threads.map((thread) => [thread, main.has(thread) ? 0 : next++]));
  }

  #main(): Thread[] {
    const work = this.#threads.filter((thread) => !this.#hasWork || !thread.housekeeping);
    const withTools = work.filter((thread) => thread.tools);
    // An agent without tools has no sub-agents to tell apart: its calls are a chain of prompts.
    const [first] = preferring(withTools, (thread) => thread.holdsTask);
    if (!first) return work;

    const main = [first];
    let end = Math.max(...first.calls);
    for (const thread of work) {
      const resumes = main.some(
        (part) => part === thread.parent || (part.tools && [part.tools, part.latestTools].includes(thread.tools)),
      );
      if (!resumes || Math.min(...thread.calls) <= end) continue;
      main.push(thread);
      end = Math.max(...thread.calls);
    }
    return main;
  }

  #continued({ messages }: Prompt): Thread | undefined {
    for (const { role, parts } of messages.toReversed()) {
      const key = role === "assistant" && keysOf(parts).find((candidate) => this.#byReply.has(candidate));
      if (key) return this.#byReply.get(key);
    }
    return undefined;
  }
}

/** Ways to recognise a reply once a harness has put it in its history, the surest first. */
function keysOf(parts: readonly Part[]): string[] {
  const [call] = partsOf(parts, "call");
  if (!call) return [digestOfBytes(textOf(parts, "").trim())];
  const content = digestOfBytes(call.name + call.arguments.replace(/\s/g, ""));
  return [plainId(call.id) + content, `id ${plainId(call.id)}`, content];
}

function preferring<Item>(items: Item[], test: (item: Item) => boolean): Item[] {
  return items.some(test) ? items.filter(test) : items;
}
