import { ANY_TASK_TOOL, type CallPattern, type Spec } from "../../catalog/grading/check.ts";
import { patternFinds } from "../../catalog/grading/deadline.ts";
import { stepAt, type ToolKind } from "../../gateway/record/trajectory.ts";
import { isRecord, quote } from "../text.ts";
import { hasAtLeast, isEqual, pairUp } from "./compare.ts";
import { describeRange, isWithin } from "./content.ts";
import { type Finding, passUnless, type Submission, shareOf } from "./finding.ts";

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
    else if (Array.isArray(value) || isRecord(value)) for (const item of Object.values(value)) pending.push(item);
    else lines.push(String(value));
  }
  return lines.join("\n");
}

export function describeCall(call: Call): string {
  return `${call.name} with ${quote(argumentText(call))}`;
}

function describePattern({ tool, arguments: expected, matches }: CallPattern): string {
  return `${tool === ANY_TASK_TOOL ? "the task's tools" : tool}${expected ? ` with ${quote(expected)}` : ""}${matches ? ` matching /${matches}/` : ""}`;
}

export function forbiddenCall(patterns: readonly CallPattern[], calls: readonly Call[]): string | undefined {
  for (const pattern of patterns) {
    const call = calls.find((call) => fits(pattern, call));
    if (call) return `called ${describeCall(call)}`;
  }
}

export function toolCalled(patterns: Spec<"tool_called">, calls: Call[]): Finding {
  return shareOf(patterns, (pattern) => {
    const count = calls.filter((call) => fits(pattern, call)).length;
    const times = pattern.times ?? { min: 1 };
    if (!isWithin(count, times))
      return `called ${describePattern(pattern)} ${count} times, not ${describeRange(times)}`;
  });
}

export function argumentCorrectness(patterns: CallPattern[], calls: Call[]): Finding {
  const isMet = pairUp(patterns, calls, fits);
  return shareOf(patterns, (pattern, index) => {
    if (isMet[index]) return undefined;
    const nearest = calls.findLast((call) => toolOf(call) === pattern.tool);
    return `no call of ${describePattern(pattern)}${nearest ? `; the last was ${describeCall(nearest)}` : ""}`;
  });
}

export function toolSequence(patterns: CallPattern[], calls: Call[]): Finding {
  let reached = 0;
  for (const call of calls) {
    const next = patterns[reached];
    if (next && fits(next, call)) reached++;
  }
  const [missing, previous] = [patterns[reached], patterns[reached - 1]];
  return passUnless(missing && `no call of ${describePattern(missing)}${previous ? ` after ${previous.tool}` : ""}`);
}

export function toolCorrectness(tools: string[], calls: Call[], declared: string[]): Finding {
  // Some harnesses reach a task's tools through their shell, so their own tools count only if the check names one.
  const coversHarness = declared.length === 0 || tools.some((tool) => !declared.includes(tool));
  const counted = calls.filter((call) => call.kind === "task" || (coversHarness && call.kind !== "other"));
  return shareOf(counted, (call) => (tools.includes(toolOf(call)) ? undefined : `called ${call.name}`));
}
