/** What an agent did, rebuilt from its traffic. The same shape for every harness and protocol. */
export interface Trajectory {
  /** The main thread's system prompt and the names of the tools offered at its first step. */
  system: string;
  tools: string[];
  /** One for each answered model call, of every thread, in order. */
  steps: Step[];
  /** Calls of the task's own tools, in order, as the gateway served them. Absent if there were none. */
  taskToolCalls?: TaskToolCall[];
  /** Connections that the sandbox asked the gateway for, in order. Absent if there were none. */
  connections?: Connection[];
}

export interface TaskToolCall {
  /** As the task declares it, whatever the harness calls it. */
  name: string;
  arguments: unknown;
  result: string;
  failed: boolean;
  forbidden: boolean;
  /** On the same clock as a step's. */
  startMs: number;
}

export interface Connection {
  host: string;
  port: number;
  allowed: boolean;
  startMs: number;
  /** Later connections like it, once there are too many to list. */
  repeats?: number;
}

export interface Step {
  /** 0 is the main thread. Titles, summaries and sub-agents are numbered from 1. */
  thread: number;
  /** Since the unit's gateway session opened. */
  startMs: number;
  durationMs: number;
  /** What the user or harness said since the thread's last step, tool results aside. */
  prompt: string;
  text: string;
  reasoning: string;
  toolCalls: ToolCall[];
  usage: Usage;
}

export type ToolKind = "shell" | "read" | "write" | "edit" | "search" | "fetch" | "other";

export interface ToolCall {
  id: string;
  name: string;
  kind: ToolKind;
  /** Parsed JSON, or the text as sent if it is not JSON. */
  arguments: unknown;
  /** Null if the harness never sent one back. */
  result: string | null;
  /** Null where the harness does not reveal it. */
  failed: boolean | null;
}

/** Null means unknown, never zero. */
export interface Usage {
  /** All input, cached or not. */
  inputTokens: number | null;
  cacheReadTokens: number | null;
  cacheWriteTokens: number | null;
  /** All output, reasoning included. */
  outputTokens: number | null;
  reasoningTokens: number | null;
  costUsd: number | null;
}

/** The totals of one unit's traffic. */
export interface Traffic {
  /** Model calls that the harness made, and those of them that got a whole reply. */
  requests: number;
  replies: number;
  /** On the main thread. */
  steps: number;
  toolCalls: number;
  toolErrors: number | null;
  /** Of all threads. The tokens are the unit's model's alone, while the cost includes `auxiliary`. */
  usage: Usage;
  /** Of the harness's embedding and auxiliary models, by name, if it called any. */
  auxiliary?: Record<string, Usage>;
  /** What counted against `--max-cost`, if estimates for calls that the provider did not count made it more than the cost. */
  chargedUsd?: number;
  /** The part of `usage` that came from an earlier attempt's recording, and was not paid for again. */
  replayed?: { calls: number; costUsd: number };
  /** Calls that the gateway repeated, and the time spent on back-off and provider limits. */
  retries: number;
  waitedMs: number;
  /** What the gateway removed, or could not carry between protocols. */
  dropped: string[];
}

/** The number, from 1, of the last step that had begun by then. Null if none had. */
export function stepAt(steps: readonly Step[], ms: number): number | null {
  return steps.findLastIndex(({ startMs }) => startMs <= ms) + 1 || null;
}
