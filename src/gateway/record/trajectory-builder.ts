import { digestOf } from "../../support/digest.ts";
import { parseJson } from "../../support/json.ts";
import {
  latestTurn,
  type Prompt,
  partsOf,
  type Reply,
  type Result,
  reasoningOf,
  type Tool,
  textFrom,
  textOf,
} from "../protocols/conversation.ts";
import { plainId, type Thread, Threads } from "./threads.ts";
import { hasFailed, isMalformed } from "./tool-failures.ts";
import { kindOfTool } from "./tool-kinds.ts";
import type { Step, ToolCall, Trajectory } from "./trajectory.ts";

export interface AnsweredCall extends Pick<Step, "startMs" | "durationMs" | "usage"> {
  number: number;
  thread: Thread;
  prompt: Prompt;
  reply: Reply;
}

interface AwaitedCall {
  call: ToolCall;
  tool: Tool | undefined;
  /** Of the model call that made it. */
  number: number;
}

/** Keeps what each call adds to its conversation, never the conversation itself. */
export class TrajectoryBuilder {
  readonly #threads: Threads;
  readonly #steps: { number: number; thread: Thread; step: Omit<Step, "thread"> }[] = [];
  readonly #openings = new Map<Thread, Omit<Trajectory, "steps">>();
  readonly #resultsSeen = new WeakMap<Thread, string>();
  #awaitingResults: AwaitedCall[] = [];

  constructor(taskPrompt: string) {
    this.#threads = new Threads(taskPrompt);
  }

  /** Takes the tool results that a request brings, even one that will get no reply, and returns its thread. */
  asked(prompt: Prompt): Thread {
    const thread = this.#threads.place(prompt);
    const results = this.#newResults(prompt, thread);
    const own = this.#awaitingResults.filter(({ number }) => number === thread.calls.at(-1));
    for (const [position, result] of results.entries()) {
      const matches = ({ call }: AwaitedCall) => call.result === null && plainId(call.id) === plainId(result.id);
      const byPosition = own.length === results.length ? own[position] : undefined;
      const awaited = own.find(matches) ?? this.#awaitingResults.findLast(matches) ?? byPosition;
      if (!awaited) continue;
      const { call, tool } = awaited;
      call.result = result.content.map((part) => (part.type === "text" ? part.text : "[image]")).join("\n");
      call.failed = hasFailed(result, call, tool);
    }
    this.#awaitingResults = this.#awaitingResults.filter(({ call }) => call.result === null);
    return thread;
  }

  answered({ number, thread, prompt, reply: { parts }, ...measures }: AnsweredCall): void {
    this.#threads.answered(thread, number, parts);
    if (!this.#openings.has(thread)) {
      const tools = prompt.tools.map(({ name }) => name);
      this.#openings.set(thread, { system: textFrom("system", prompt.messages), tools });
    }
    const toolCalls = partsOf(parts, "call").map(({ id, name, arguments: text }): ToolCall => {
      const input = parseJson(text || "{}") ?? text;
      return { id, name, kind: kindOfTool(name, input), arguments: input, result: null, failed: null };
    });
    for (const call of toolCalls) {
      const tool = prompt.tools.find(({ name }) => name === call.name);
      // It stays so if the harness drops the reply, and sends no result.
      if (isMalformed(call, tool)) call.failed = true;
      this.#awaitingResults.push({ call, tool, number });
    }
    const isOpening = thread.calls.length === 1 && !thread.parent;
    const step = {
      ...measures,
      prompt: textFrom("user", isOpening ? prompt.messages : latestTurn(prompt.messages)),
      text: textOf(parts, ""),
      reasoning: reasoningOf(parts),
      toolCalls,
    };
    this.#steps.push({ number, thread, step });
  }

  /** Also gives the thread of each answered call, by the call's number. */
  build(): { trajectory: Trajectory; threads: Record<number, number> } {
    const numbers = this.#threads.numbered();
    const calls = this.#steps.toSorted((a, b) => a.number - b.number);
    const numberOf = (thread: Thread) => numbers.get(thread) ?? 0;
    const first = calls.find(({ thread }) => numberOf(thread) === 0);
    const opening = (first && this.#openings.get(first.thread)) ?? { system: "", tools: [] };
    return {
      trajectory: { ...opening, steps: calls.map(({ thread, step }) => ({ thread: numberOf(thread), ...step })) },
      threads: Object.fromEntries(calls.map(({ number, thread }) => [number, numberOf(thread)])),
    };
  }

  /** A harness that drops a reply from its history sends the results of the one before it again. */
  #newResults({ messages }: Prompt, thread: Thread): Result[] {
    const results = latestTurn(messages).flatMap((message) => partsOf(message.parts, "result"));
    const seen = digestOf([messages.findLastIndex(({ role }) => role === "assistant"), results]);
    const isNew = seen !== this.#resultsSeen.get(thread);
    this.#resultsSeen.set(thread, seen);
    return isNew ? results : [];
  }
}
