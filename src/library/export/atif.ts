import { SELF_REPORTED } from "../../catalog/harnesses/agent/self-reported.ts";
import type { Step, ToolCall, Trajectory, Usage } from "../../gateway/record/trajectory.ts";
import { totalUsage } from "../../gateway/record/usage.ts";
import { type ExportedFile, fileName } from "../../results/exporter.ts";
import { attemptOf, type StoredUnit, trajectoryOf } from "../../results/stored-unit.ts";
import { toJson } from "../../support/atomic-file.ts";
import { isObject } from "../../support/json.ts";

const SCHEMA_VERSION = "ATIF-v1.8";
const SCRIPTED = "The model is scripted: it replays the task's solution, and says nothing about a real model.";

/** One Agent Trajectory Interchange Format document for each unit that has a trajectory. */
export default function* exportAtif(units: StoredUnit[], note: (text: string) => void): Iterable<ExportedFile> {
  let skipped = 0;
  for (const unit of units) {
    const trajectory = trajectoryOf(unit);
    if (!trajectory) skipped++;
    else {
      const folder = `${fileName(unit.run)}/${fileName(unit.model, unit.harness)}`;
      const path = `${folder}/${fileName(unit.task, String(unit.repeat))}.json`;
      yield { path, content: `${toJson(documentOf(unit, trajectory))}\n` };
    }
  }
  if (skipped > 0) note(`Left out for having no trajectory: ${skipped} of ${units.length} units.`);
}

function documentOf(unit: StoredUnit, trajectory: Trajectory) {
  const { run, task, repeat, status, cause, score, passed, entries } = unit;
  const attempt = attemptOf(unit);
  const answer = attempt?.agent?.answer ?? "";
  const id = `${run}/${unit.unit}.${unit.attempt}`;
  const agent = {
    name: unit.harness,
    version: entries.harness.digest,
    model_name: unit.model,
    extra: { versions: entries.harness.versions, tools: trajectory.tools, scripted_model: entries.model.scripted },
  };
  const threadOf = (trajectory_id: string, turns: object[], usage: Usage) => ({
    schema_version: SCHEMA_VERSION,
    session_id: id,
    trajectory_id,
    agent,
    steps: turns.map((turn, index) => ({ step_id: index + 1, ...turn })),
    final_metrics: { ...metricsOf(usage, "total_"), total_steps: turns.length },
  });

  const threads = Map.groupBy(trajectory.steps.entries(), ([, step]) => step.thread);
  const main = threads.get(0)?.flatMap(turnsOf) ?? [
    { source: "user", message: entries.task.prompt },
    { source: "agent", message: answer, llm_call_count: 0 },
  ];
  const system = trajectory.system ? [{ source: "system", message: trajectory.system }] : [];
  const sides = [...threads]
    .filter(([thread]) => thread !== 0)
    .map(([thread, steps]) =>
      threadOf(`${id}/${thread}`, steps.flatMap(turnsOf), totalUsage(steps.map(([, step]) => step.usage))),
    );
  const notes = [
    entries.model.scripted && SCRIPTED,
    unit.model === SELF_REPORTED && "The agent ran elsewhere and reported these steps itself.",
    sides.length > 0 && "The token and cost totals include the side conversations in subagent_trajectories.",
  ].filter(Boolean);
  const { taskToolCalls: task_tool_calls, connections } = trajectory;
  return {
    ...threadOf(id, [...system, ...main], attempt?.traffic.usage ?? totalUsage([])),
    ...(notes.length > 0 && { notes: notes.join(" ") }),
    ...(sides.length > 0 && { subagent_trajectories: sides }),
    extra: { run, unit: unit.unit, task, repeat, status, cause, score, passed, answer, task_tool_calls, connections },
  };
}

function turnsOf([index, step]: [number, Step]): object[] {
  // Some providers give every call the same id, or none.
  const distinct = new Set(step.toolCalls.map(({ id }) => id).filter(Boolean)).size === step.toolCalls.length;
  const calls = step.toolCalls.map((call, at) => (distinct ? call : { ...call, id: `call_${index + 1}_${at + 1}` }));
  const results = calls
    .filter(({ result }) => result !== null)
    .map(({ id, result, failed }) => ({ source_call_id: id, content: result, extra: { failed } }));
  const { cacheWriteTokens: cache_write_tokens, reasoningTokens: reasoning_tokens } = step.usage;
  const turn = {
    source: "agent",
    message: step.text,
    ...(step.reasoning && { reasoning_content: step.reasoning }),
    ...(calls.length > 0 && { tool_calls: calls.map(toolCallOf) }),
    ...(results.length > 0 && { observation: { results } }),
    metrics: { ...metricsOf(step.usage), extra: { cache_write_tokens, reasoning_tokens } },
    llm_call_count: 1,
    extra: { step: index + 1, start_ms: step.startMs, duration_ms: step.durationMs },
  };
  return step.prompt ? [{ source: "user", message: step.prompt }, turn] : [turn];
}

function toolCallOf({ id, name, kind, arguments: input }: ToolCall) {
  const call = { tool_call_id: id, function_name: name };
  return isObject(input)
    ? { ...call, arguments: input, extra: { kind } }
    : { ...call, arguments: {}, extra: { kind, raw_arguments: input } };
}

/** What is unknown is left out. */
function metricsOf(usage: Usage, prefix = "") {
  const metrics = {
    prompt_tokens: usage.inputTokens,
    completion_tokens: usage.outputTokens,
    cached_tokens: usage.cacheReadTokens,
    cost_usd: usage.costUsd,
  };
  return Object.fromEntries(Object.entries(metrics).map(([name, value]) => [prefix + name, value ?? undefined]));
}
