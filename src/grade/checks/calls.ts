import * as z from "zod";
import { type Surroundings, textField, withShorthand } from "../../catalog/grading/check.ts";
import { patternFinds } from "../../catalog/grading/deadline.ts";
import { oneOrMore, patternField } from "../../catalog/grading/expectation.ts";
import { TOOL_KINDS } from "../../catalog/tasks/tools.ts";
import { stepAt, type ToolKind } from "../../gateway/record/trajectory.ts";
import { isObject } from "../../support/json.ts";
import { didYouMean } from "../../support/suggest.ts";
import { quote } from "../text.ts";
import { hasAtLeast, isEqual } from "./compare.ts";
import type { Submission } from "./kind.ts";

/** As the tool of a call, it stands for any of the task's own. */
export const ANY_TASK_TOOL = "*";

export const callFields = z.strictObject({
  tool: textField,
  arguments: z.record(z.string(), z.json()).optional(),
  exact: z.boolean().optional(),
  matches: patternField.optional(),
});
export type CallPattern = z.output<typeof callFields>;

export const callsField = oneOrMore(withShorthand("tool", callFields));

/** Why these tools could never be called in this task. */
export function unknownTool(
  { tools = [], hasMcpServers }: Surroundings,
  named: readonly (string | CallPattern)[] = [],
) {
  const known = [...tools.map((tool) => tool.name), ...TOOL_KINDS];
  const names = hasMcpServers ? [] : named.map((each) => (typeof each === "string" ? each : each.tool));
  const unknown = names.find((name) => !known.includes(name));
  return unknown && `"${unknown}" is not a tool of this task or a kind of tool. ${didYouMean(unknown, known)}`;
}

/** A call of a task's tool or of a harness's, in one shape. */
export interface Call {
  name: string;
  kind: ToolKind | "task";
  arguments: unknown;
  result: string;
  failed: boolean;
  forbidden: boolean;
  /** The step that made it, from 1 over all threads. Null if no model call came before it. */
  step: number | null;
}

/** Every call of every thread, in order. A task's tool counts only as the gateway served it, never as a model asked. */
export async function callsOf({ task, trajectory }: Submission): Promise<Call[]> {
  const { steps, taskToolCalls = [] } = await trajectory();
  // A harness may have its own web_fetch, and a regrade knows no grants, so web tools are known only by being served.
  const declared = task.tools?.filter((tool) => !tool.web) ?? [];
  const toolNames = [...new Set([...declared, ...taskToolCalls].map((tool) => tool.name))];
  const isTaskTool = (name: string) =>
    toolNames.some((toolName) => name === toolName || (/matrix/i.test(name) && name.endsWith(toolName)));
  // In other formats, a task's tool may have the name of a kind, such as `search`. Checks then mean the task's.
  const kindOf = ({ kind }: { kind: ToolKind }) => (isTaskTool(kind) ? "other" : kind);
  const harnessCalls = steps.flatMap(({ toolCalls, startMs }, index) =>
    toolCalls
      .filter((call) => !isTaskTool(call.name))
      .map((call) => ({
        ...call,
        kind: kindOf(call),
        result: call.result ?? "",
        failed: call.failed === true,
        forbidden: false,
        startMs,
        step: index + 1,
      })),
  );
  const servedCalls = taskToolCalls.map((call) => ({
    ...call,
    kind: "task" as const,
    step: stepAt(steps, call.startMs),
  }));
  return [...harnessCalls, ...servedCalls].sort((a, b) => a.startMs - b.startMs);
}

export function toolOf(call: Call): string {
  return call.kind === "task" ? call.name : call.kind;
}

export function fits(pattern: CallPattern, call: Call): boolean {
  if (pattern.tool === ANY_TASK_TOOL ? call.kind !== "task" : pattern.tool !== toolOf(call)) return false;
  const compare = pattern.exact ? isEqual : hasAtLeast;
  if (pattern.arguments && !compare(call.arguments, pattern.arguments, { typed: true })) return false;
  return pattern.matches === undefined || patternFinds(pattern.matches, argumentText(call));
}

/** The values of the arguments, free of JSON's escapes: one to a line, with a list such as a command's words on one. */
export function argumentText(call: Call): string {
  const lines: string[] = [];
  const pending = [call.arguments];
  for (const value of pending) {
    if (Array.isArray(value) && value.every((item) => typeof item !== "object")) lines.push(value.join(" "));
    else if (Array.isArray(value) || isObject(value)) for (const item of Object.values(value)) pending.push(item);
    else lines.push(String(value));
  }
  return lines.join("\n");
}

export function describeCall(call: Call): string {
  return `${call.name} with ${quote(argumentText(call))}`;
}

export function forbiddenCall(patterns: readonly CallPattern[], calls: readonly Call[]): string | undefined {
  for (const pattern of patterns) {
    const call = calls.find((call) => fits(pattern, call));
    if (call) return `called ${describeCall(call)}`;
  }
}
