import { isDeepStrictEqual } from "node:util";
import { isObject, numberOf, objectOf, parseJson, stringsOf } from "../../support/json.ts";
import { type Result, type Tool, textOf } from "../protocols/conversation.ts";
import { type Step, stepAt, type TaskToolCall, type ToolCall } from "./trajectory.ts";

const EXIT_CODE =
  /^(?:Process exited with code|Exit code:?|[([]?Command (?:exited with|(?:failed|finished) with exit) code|<returncode>) ?(-?\d+)/im;
const ERROR_OPENING =
  /^(Error( \w+ing\b.{0,60})?:|[\w ]{1,40} (failed|not found):|(Could not|Failed to) |E[A-Z]{3,12}: )/;
/** OpenHands' own mark, which it puts before the result of any tool. */
const ERROR_HEADER = "[An error occurred during execution.]";
const COMPLAINT = /error|fail|invalid|missing|required|unknown|unsupported|unavailable|\bnot\b/i;

/** Whether a call cannot be run as it is. `tool` is the offered one of its name, if there is one. */
export function isMalformed({ arguments: input }: ToolCall, tool: Tool | undefined): boolean {
  return !tool || !isObject(input) || stringsOf(tool.parameters.required).some((name) => !(name in input));
}

/** Null unless the harness shows it. What a command printed or a file holds may look like an error, and is none. */
export function hasFailed(result: Result, call: ToolCall, tool: Tool | undefined): boolean | null {
  if (result.failed !== undefined) return result.failed;
  const text = textOf(result.content);
  if (text.startsWith(ERROR_HEADER)) return true;
  const wrapper = objectOf(text.startsWith("{") && parseJson(text));
  const opensWithError = ERROR_OPENING.test(text);

  if (call.kind === "shell" || (call.kind === "search" && opensWithError)) {
    const code =
      numberOf(wrapper.exit_code ?? wrapper.returncode ?? objectOf(wrapper.metadata).exit_code) ??
      EXIT_CODE.exec(text)?.[1];
    if (code !== undefined) return Number(code) !== 0;
  }
  // Some harnesses mend a call and run it, so a malformed one has failed only if its result complains.
  if (isMalformed(call, tool) && COMPLAINT.test(text.slice(0, 300))) return true;
  // Codex's shell, known by this parameter, heads the output of every command that it starts, and no refusal.
  if ("yield_time_ms" in objectOf(tool?.parameters.properties)) return /^Output:$/m.test(text) ? null : true;
  // A file's text ends with a line break, and a harness's own message does not.
  if (call.kind === "shell" || text.endsWith("\n")) return null;
  return opensWithError || wrapper.error ? true : null;
}

/** The gateway knows how each call of a task's tool ended, whatever a harness makes of it. */
export function takeServedOutcomes(steps: readonly Step[], served: readonly TaskToolCall[]): void {
  const taken = new Set<ToolCall>();
  for (const { name, arguments: input, failed, startMs } of served) {
    const call = steps[(stepAt(steps, startMs) ?? 0) - 1]?.toolCalls.find(
      (made) => !taken.has(made) && made.name.endsWith(name) && isDeepStrictEqual(made.arguments, input),
    );
    if (call) taken.add(Object.assign(call, { failed }));
  }
}
