import { asText } from "../../catalog/harnesses/agent/mapping.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { RecordedCalls } from "../../gateway/record/recorder.ts";
import { kindOfTool } from "../../gateway/record/tool-kinds.ts";
import type { Step, ToolCall, Trajectory } from "../../gateway/record/trajectory.ts";
import { UNKNOWN_TOKENS } from "../../gateway/record/usage.ts";
import type { Reply } from "./envelope.ts";

const UNMEASURED = { ...UNKNOWN_TOKENS, costUsd: null };

/** An outside service's own account of its work. What it says it spent is left out, because nothing measured it. */
export function selfReported<Report extends RecordedCalls>(report: Report, reply: Reply): Report {
  const steps: Step[] = [];
  const unanswered = new Map<string, ToolCall[]>();
  let clockMs = 0;
  const addStep = (parts: Partial<Step>) => {
    const blank = { thread: 0, durationMs: 0, prompt: "", text: "", reasoning: "", toolCalls: [], usage: UNMEASURED };
    steps.push({ ...blank, startMs: Math.round(clockMs), ...parts });
  };

  for (const { type, tool, args, result, content, error, duration_ms } of reply.steps) {
    const durationMs = Math.round(duration_ms);
    if (type === "response") addStep({ text: asText(content), durationMs });
    if (type === "tool_call" && tool) {
      const call: ToolCall = {
        id: `call_${steps.length + 1}`,
        name: tool,
        kind: kindOfTool(tool, args),
        arguments: args ?? {},
        result: null,
        failed: error ? true : null,
      };
      addStep({ toolCalls: [call], durationMs });
      if (!unanswered.get(tool)?.push(call)) unanswered.set(tool, [call]);
    }
    const answered = type === "tool_result" && unanswered.get(tool ?? "")?.shift();
    if (answered)
      Object.assign(answered, { result: asText(result ?? error), failed: Boolean(error || answered.failed) });
    clockMs += duration_ms;
  }
  // With no step at all, checks would take its tokens and cost for zero.
  if (steps.length === 0) addStep({ text: reply.final });

  const calls = steps.flatMap(({ toolCalls }) => toolCalls);
  const toolErrors = calls.filter(({ failed }) => failed).length;
  return {
    ...report,
    trajectory: { ...report.trajectory, steps },
    traffic: { ...report.traffic, steps: steps.length, toolCalls: calls.length, toolErrors, usage: UNMEASURED },
  };
}

/**
 * An agent may bring its own implementation of a task's tool. The gateway then serves no call of it, so the calls that
 * `wasRun` stand in. Without them, checks would miss both a required call and a forbidden one.
 */
export function withOwnTools(trajectory: Trajectory, task: Task, wasRun: (call: ToolCall) => boolean): Trajectory {
  const { steps, taskToolCalls: served = [] } = trajectory;
  const servedNames = new Set(served.map(({ name }) => name));
  const unserved = new Map(task.tools?.filter(({ name }) => !servedNames.has(name)).map((tool) => [tool.name, tool]));
  const own = steps.flatMap(({ toolCalls, startMs }) =>
    toolCalls.filter(wasRun).flatMap(({ name, arguments: given, result, failed }) => {
      const tool = unserved.get(name);
      if (!tool) return [];
      return { name, arguments: given, result: result ?? "", failed: !!failed, forbidden: tool.forbidden, startMs };
    }),
  );
  if (own.length === 0) return trajectory;
  return { ...trajectory, taskToolCalls: [...served, ...own].sort((a, b) => a.startMs - b.startMs) };
}
