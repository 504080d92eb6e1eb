import { stepAt, type ToolCall, type Trajectory } from "../../gateway/record/trajectory.ts";
import { attemptKeyColumns, type Columns, defineTable, excerpt, usageColumns } from "./table.ts";

export interface AttemptTrajectory {
  run: string;
  unit: string;
  attempt: number;
  trajectory: Trajectory;
}

function stepsOf({ trajectory, ...key }: AttemptTrajectory) {
  return trajectory.steps.map((step, index) => ({ ...key, number: index + 1, step }));
}

type NumberedStep = ReturnType<typeof stepsOf>[number];

function toolCallsOf(source: AttemptTrajectory) {
  const lastCallsOfThread = new Map<number, ToolCall[]>();
  return stepsOf(source).flatMap((item) => {
    const { thread, toolCalls } = item.step;
    const before = lastCallsOfThread.get(thread) ?? [];
    lastCallsOfThread.set(thread, toolCalls);
    return toolCalls.map((call, index) => ({ ...item, position: index + 1, call, retry: isRetry(call, before) }));
  });
}

/** Whether the same tool failed in the step before; null where the harness does not reveal failures. */
function isRetry(call: ToolCall, before: ToolCall[]): boolean | null {
  const outcomes = before.filter(({ name }) => name === call.name).map(({ failed }) => failed);
  if (outcomes.includes(true)) return true;
  return call.failed === null || outcomes.includes(null) ? null : false;
}

const stepKeyColumns: Columns<NumberedStep> = {
  ...attemptKeyColumns,
  step: ["INTEGER", ({ number }) => number],
  thread: ["INTEGER", ({ step }) => step.thread],
};

/** A table of what the gateway did for the sandbox, each under the step that led to it. */
function servedTable<Event extends { startMs: number }>(
  eventsOf: (trajectory: Trajectory) => Event[] | undefined,
  columns: Columns<Event>,
) {
  const placed = ({ trajectory, ...key }: AttemptTrajectory) =>
    (eventsOf(trajectory) ?? []).map((event, index) => ({
      ...event,
      ...key,
      position: index + 1,
      step: stepAt(trajectory.steps, event.startMs),
    }));
  return defineTable(placed, {
    ...attemptKeyColumns,
    position: ["INTEGER", ({ position }) => position],
    step: ["INTEGER", ({ step }) => step],
    start_ms: ["BIGINT", ({ startMs }) => startMs],
    ...columns,
  });
}

export const trajectoryTables = {
  steps: defineTable(stepsOf, {
    ...stepKeyColumns,
    start_ms: ["BIGINT", ({ step }) => step.startMs],
    duration_ms: ["BIGINT", ({ step }) => step.durationMs],
    prompt: ["VARCHAR", ({ step }) => excerpt(step.prompt)],
    text: ["VARCHAR", ({ step }) => excerpt(step.text)],
    reasoning: ["VARCHAR", ({ step }) => excerpt(step.reasoning)],
    tool_calls: ["INTEGER", ({ step }) => step.toolCalls.length],
    ...usageColumns(({ step }: NumberedStep) => step.usage),
  }),
  tool_calls: defineTable(toolCallsOf, {
    ...stepKeyColumns,
    position: ["INTEGER", ({ position }) => position],
    tool: ["VARCHAR", ({ call }) => call.name],
    kind: ["VARCHAR", ({ call }) => call.kind],
    arguments: ["JSON", ({ call }) => call.arguments],
    result: ["VARCHAR", ({ call }) => excerpt(call.result)],
    failed: ["BOOLEAN", ({ call }) => call.failed],
    retry: ["BOOLEAN", ({ retry }) => retry],
  }),
  task_tool_calls: servedTable((trajectory) => trajectory.taskToolCalls, {
    tool: ["VARCHAR", (call) => call.name],
    arguments: ["JSON", (call) => call.arguments],
    result: ["VARCHAR", (call) => excerpt(call.result)],
    failed: ["BOOLEAN", (call) => call.failed],
    forbidden: ["BOOLEAN", (call) => call.forbidden],
  }),
  connections: servedTable((trajectory) => trajectory.connections, {
    host: ["VARCHAR", (connection) => connection.host],
    port: ["INTEGER", (connection) => connection.port],
    allowed: ["BOOLEAN", (connection) => connection.allowed],
  }),
};
