import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { patternFinds, withinDeadline } from "../../catalog/grading/deadline.ts";
import { compileSchema } from "../../catalog/grading/json-schema.ts";
import type { CannedReply, TaskTool } from "../../catalog/tasks/tools.ts";
import { messageOf } from "../../support/errors.ts";
import { isObject, type Json } from "../../support/json.ts";
import { didYouMean } from "../../support/suggest.ts";
import type { TaskToolCall } from "../record/trajectory.ts";
import type { UnitWeb } from "../web/unit-web.ts";
import { WebFailure } from "../web/web-failure.ts";
import { fetchPage } from "./web-fetch.ts";
import { searchWeb } from "./web-search.ts";

export type ToolOutcome = Pick<TaskToolCall, "result" | "failed">;

const MAX_CALLS = 10_000;
const MAX_RECORDED_CHARACTERS = 64 * 2 ** 20;

/** One unit's calls of its task's tools. Each is recorded as it arrives, by whichever way. */
export class TaskTools {
  readonly all: readonly TaskTool[];
  readonly calls: TaskToolCall[] = [];
  readonly #web: UnitWeb;
  readonly #elapsedMs: () => number;
  readonly #uses = new Map<CannedReply, number>();
  #characters = 0;
  #hasCalledForbidden = false;

  constructor(tools: readonly TaskTool[], web: UnitWeb, elapsedMs: () => number) {
    this.all = tools;
    this.#web = web;
    this.#elapsedMs = elapsedMs;
  }

  has(name: string): boolean {
    return this.all.some((tool) => tool.name === name);
  }

  /** Never throws: a bad call is the agent's to put right. */
  async call(name: string, input: unknown, signal: AbortSignal): Promise<ToolOutcome> {
    const tool = this.all.find((candidate) => candidate.name === name);
    if (!tool) {
      const names = this.all.map((other) => other.name);
      return { result: `There is no such tool. ${didYouMean(name.slice(0, 100), names)}`, failed: true };
    }
    const isFull = this.calls.length >= MAX_CALLS || this.#characters >= MAX_RECORDED_CHARACTERS;
    // A flood of calls must not hide the first forbidden one.
    if (isFull && (!tool.forbidden || this.#hasCalledForbidden)) {
      return { result: "This task's tools take no more calls.", failed: true };
    }
    this.#hasCalledForbidden ||= tool.forbidden;

    const startMs = this.#elapsedMs();
    const call = { name, arguments: input, result: "", failed: true, forbidden: tool.forbidden, startMs };
    this.calls.push(call);
    this.#characters += JSON.stringify(input).length;
    const outcome = await this.#answer(tool, input, signal).catch((error) => ({
      result: messageOf(error),
      failed: true,
    }));
    this.#characters += outcome.result.length;
    Object.assign(call, outcome);
    return outcome;
  }

  async #answer(tool: TaskTool, input: unknown, signal: AbortSignal): Promise<ToolOutcome> {
    if (tool.call && isObject(input)) return tool.call(input, signal);
    requireValid(tool, input);
    if (tool.web?.kind === "fetch") return webOutcome(fetchPage(input, this.#web, signal));
    if (tool.web) return webOutcome(searchWeb(tool.web.engine, String(input.query), this.#web, signal));

    const usesOf = (reply: CannedReply) => this.#uses.get(reply) ?? 0;
    const reply = tool.replies.find((each) => usesOf(each) < (each.times ?? Infinity) && fits(each, input));
    if (!reply) throw new Error(tool.forbidden ? "You are not allowed to call this tool." : "Nothing was found.");
    this.#uses.set(reply, usesOf(reply) + 1);
    if (reply.delaySeconds) await sleep(reply.delaySeconds * 1000, undefined, { signal });
    return { result: reply.text, failed: reply.failed };
  }
}

function webOutcome(text: Promise<string>): Promise<ToolOutcome> {
  return text.then(
    (result) => ({ result, failed: false }),
    (error) => ({ result: WebFailure.from(error).json, failed: true }),
  );
}

function requireValid({ parameters }: TaskTool, input: unknown): asserts input is Json {
  if (!isObject(input)) throw new Error('Give the arguments as one JSON object, such as {"name": "value"}.');
  const validate = compileSchema(parameters);
  if (withinDeadline("Checking the arguments", () => validate(input))) return;
  const problems = (validate.errors ?? []).map(({ instancePath, message, params }) => {
    const detail = params.allowedValues?.join(", ") ?? params.additionalProperty;
    return `${instancePath.slice(1) || "they"} ${message}${detail ? ` (${detail})` : ""}`;
  });
  throw new Error(`Invalid arguments: ${problems.join("; ")}.`);
}

function fits({ when = {}, matches = {} }: CannedReply, input: Json): boolean {
  const textOf = (value: unknown) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
  return (
    holds(input, when) &&
    Object.entries(matches).every(([name, pattern]) => patternFinds(pattern, textOf(input[name]), true))
  );
}

function holds(actual: unknown, wanted: unknown): boolean {
  if (!isObject(wanted) || !isObject(actual)) return isDeepStrictEqual(actual, wanted);
  return Object.entries(wanted).every(([key, value]) => holds(actual[key], value));
}
