import { type Step, stepAt, type Trajectory } from "../../gateway/record/trajectory.ts";
import { MEANINGS, SOURCE_NAMES } from "../../grade/attribution/labels.ts";
import { argumentsText, cutMiddle } from "../../grade/text.ts";
import type { Mark } from "../../grade/verdict.ts";
import type { UnitReport } from "../../library/units/show.ts";
import { KEPT_NOTES, type UnitRow } from "../../results/stored-unit.ts";
import { formatNumber, labelled } from "./numbers.ts";
import { countOf, formatDollars, formatDuration } from "./quantities.ts";
import { renderTable, type Table } from "./table.ts";
import { printableLine, quoted } from "./text.ts";

const SHORT_ID_LENGTH = 8;
const MAX_TEXT_LENGTH = 1500;
const MAX_FILES = 40;

type Quote = (heading: string, text: string) => string[];

export function shortId({ unit }: UnitRow): string {
  return unit.slice(0, SHORT_ID_LENGTH);
}

export function unitTitle({ model, scripted, harness, task, repeat, run }: UnitRow): string {
  return `${labelled(model, scripted)} × ${harness} × ${task}, repeat ${repeat} of run ${run}`;
}

export function unitList(units: UnitRow[], readable: boolean): Table {
  return {
    columns: ["unit", "run", "model", "harness", "task", "repeat", "status", "score", "failure", "source", "step"],
    rows: units.map(({ attribution, ...unit }) => [
      readable ? unit.unit.slice(0, SHORT_ID_LENGTH) : unit.unit,
      unit.run,
      labelled(unit.model, readable && unit.scripted),
      unit.harness,
      unit.task,
      unit.repeat,
      readable && unit.restarted ? `${unit.status}, restarted` : unit.status,
      readable ? formatNumber(unit.score) : unit.score,
      attribution?.label,
      attribution && (readable ? SOURCE_NAMES[attribution.source] : attribution.source),
      attribution?.step,
    ]),
  };
}

export function renderUnit(report: UnitReport, full: boolean): string {
  const quote: Quote = (heading, text) => quoted(heading, full ? text : cutMiddle(text, MAX_TEXT_LENGTH));
  const { agent, trajectory } = report;
  const blocks = [
    summary(report, quote),
    quote("Prompt", report.prompt),
    ...(full && trajectory?.system ? [quote("System prompt", trajectory.system)] : []),
    ...(trajectory ? stepBlocks(trajectory, report, quote) : []),
    agent ? quote(agent.answer.trim() ? "Answer" : "No answer", agent.answer) : [],
    agent?.stderr.text.trim() && (full || !report.passed) ? quote("Standard error", agent.stderr.text) : [],
    checkLines(report.checks, quote),
    fileLines(report, full),
  ];
  return blocks.flatMap((lines) => (lines.length > 0 ? `${lines.join("\n")}\n` : [])).join("\n");
}

function summary(report: UnitReport, quote: Quote): string[] {
  const { status, score, passed, cause, message, attribution, agent, traffic } = report;
  const { inputTokens, outputTokens, costUsd } = traffic?.usage ?? {};
  const facts = [
    status === "scored" ? `${passed ? "Passed" : "Failed"} with ${formatNumber(score)}` : `No score: ${status}`,
    traffic && countOf(traffic.steps, "step"),
    traffic && countOf(traffic.toolCalls, "tool call"),
    inputTokens && countOf(inputTokens + (outputTokens ?? 0), "token"),
    costUsd && formatDollars(costUsd),
    agent && formatDuration(agent.durationMs),
  ];
  const lines = [printableLine(`${report.unit}  ${unitTitle(report)}`), facts.filter(Boolean).join(", ")];
  if (traffic?.replayed)
    lines.push(`${countOf(traffic.replayed.calls, "model call")} came from an earlier attempt's recording`);
  if (report.sharedFrom)
    lines.push(`Its harness calls no model, and ran once for all of them, as ${report.sharedFrom}`);
  if (report.restarted) lines.push("It started afresh after an error, and so had a second draw");
  if (cause && cause !== attribution?.label) lines.push(...quote(`Ended by: ${cause}`, message ?? ""));
  if (!attribution) return lines;
  const { label, step, source, author, detail } = attribution;
  const origin = [SOURCE_NAMES[source], author].filter(Boolean).join(", ");
  return [
    ...lines,
    ...quote(`Failure: ${label}${step ? ` at step ${step}` : ""} (${origin}). ${MEANINGS[label]}.`, detail),
  ];
}

function stepBlocks(trajectory: Trajectory, { attribution, prompt }: UnitReport, quote: Quote): string[][] {
  const { steps, taskToolCalls = [], connections = [] } = trajectory;
  const served = [
    ...taskToolCalls.map((call) => ({
      ...call,
      lines: callLines(`task tool ${call.name}${call.forbidden ? " (forbidden)" : ""}`, call, quote),
    })),
    ...connections.map(({ host, port, allowed, startMs }) => ({
      startMs,
      lines: [printableLine(`  connection to ${host}:${port}, ${allowed ? "allowed" : "refused"}`)],
    })),
  ];
  const servedAt = Map.groupBy(
    served.sort((a, b) => a.startMs - b.startMs),
    ({ startMs }) => stepAt(steps, startMs),
  );
  const servedLines = (step: number | null) => servedAt.get(step)?.flatMap(({ lines }) => lines) ?? [];
  const headingOf = ({ thread, startMs }: Step, number: number) =>
    `Step ${number}${thread > 0 ? `, side thread ${thread}` : ""}, after ${formatDuration(startMs)}` +
    (attribution?.step === number ? `  ◀ ${printableLine(attribution.label)}` : "");
  return [
    servedAt.has(null) ? ["Before any model call", ...servedLines(null)] : [],
    ...steps.map((step, index) => [
      headingOf(step, index + 1),
      ...(step.prompt && step.prompt.trim() !== prompt.trim() ? quote("  user", step.prompt) : []),
      ...(step.reasoning ? quote("  reasoning", step.reasoning) : []),
      ...(step.text ? quote("  agent", step.text) : []),
      ...step.toolCalls.flatMap((call) => callLines(`tool ${call.name}`, call, quote)),
      ...servedLines(index + 1),
    ]),
  ];
}

function callLines(
  title: string,
  call: { arguments: unknown; result: string | null; failed: boolean | null },
  quote: Quote,
) {
  const outcome = call.result === null ? "no result" : call.failed ? "result (failed)" : "result";
  return [...quote(`  ${title}`, argumentsText(call.arguments)), ...quote(`  ${outcome}`, call.result ?? "")];
}

function checkLines(checks: Mark[], quote: Quote): string[] {
  const lines = checks.flatMap(({ passed, name, category, score, weight, detail }) =>
    quote(
      `  ${passed ? "✓" : "✗"} ${name} (${category}): ${formatNumber(score)}, weight ${formatNumber(weight)}`,
      detail,
    ),
  );
  return lines.length > 0 ? ["Checks", ...lines] : [];
}

function fileLines({ files, kept }: UnitReport, full: boolean): string[] {
  if (!files) return [];
  const notes = kept === "all" ? [] : [KEPT_NOTES[kept]];
  if (files.length === 0) return kept === "nothing" ? notes : ["No files", ...notes];
  const shown = full ? files : files.slice(0, MAX_FILES);
  const rows = shown.map(({ path, size, target }) => [target === undefined ? path : `${path} → ${target}`, size]);
  const table = renderTable(
    { columns: ["Files", "bytes"], rows: rows.map(([name, size]) => [`  ${name}`, size]) },
    "table",
  );
  return [
    table.trimEnd(),
    ...(shown.length < files.length ? [`${files.length - shown.length} more are in --full.`] : []),
    ...notes,
  ];
}
