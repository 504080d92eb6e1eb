import { SELF_REPORTED } from "../../catalog/harnesses/agent/self-reported.ts";
import type { UnitFacts } from "../unit-facts.ts";
import { type Columns, defineTable, usageColumns } from "./table.ts";

/** Unknown if any part is. */
function totalOf(amounts: readonly (number | null)[]): number | null {
  return amounts.includes(null) ? null : (amounts as number[]).reduce((sum, amount) => sum + amount, 0);
}

function judgeCostOf({ history, sharedFrom, grade }: UnitFacts): number | null {
  // What was judged once is paid for once, in the row of the unit that ran.
  if (sharedFrom) return grade ? 0 : null;
  const grades = history.flatMap(({ grades }) => grades).filter(({ gradingDigest }) => gradingDigest !== null);
  const spent = [...grades, ...history.map(({ measured }) => measured)]
    .map((part) => part?.judgeUsd)
    .filter((usd) => usd !== undefined);
  return grades.length + spent.length > 0 ? totalOf(spent) : null;
}

function abandonedCostOf({ history, sharedFrom }: UnitFacts): number | null {
  const attempts = history.flatMap(({ measured }) => measured ?? []);
  if (attempts.length === 0 && !sharedFrom) return null;
  // An attempt that got no reply cost nothing, and a call that a later attempt replayed counts there.
  const abandoned = attempts.slice(0, -1).filter(({ replies, usage }) => replies > 0 || usage.costUsd);
  const total = totalOf([
    ...abandoned.map(({ usage }) => usage.costUsd),
    ...attempts.map(({ replayedUsd }) => -(replayedUsd ?? 0)),
  ]);
  return total && Math.abs(Number(total.toFixed(12)));
}

/** Some harnesses mark a call only when it fails. Without their clean units, an error rate would be far too high. */
function toolErrorsOf({ attempt, revealsToolErrors }: UnitFacts): number | null {
  return attempt?.measured?.toolErrors ?? (attempt?.measured?.toolCalls && revealsToolErrors ? 0 : null);
}

/** A slice reads these without a database, and must get what the column would hold. */
const rounded = (ms: number | undefined) => ms && Math.round(ms);

export const unitColumns: Columns<UnitFacts> = {
  run: ["VARCHAR", ({ run }) => run],
  model: ["VARCHAR", ({ key }) => key.model],
  harness: ["VARCHAR", ({ key }) => key.harness],
  task: ["VARCHAR", ({ key }) => key.task],
  repeat: ["INTEGER", ({ key }) => key.repeat],
  status: ["VARCHAR", ({ status }) => status.status],
  cause: ["VARCHAR", ({ status }) => (status.fault ?? status.stop)?.cause],
  message: ["VARCHAR", ({ status }) => (status.fault ?? status.stop)?.message],
  score: ["DOUBLE", ({ status }) => status.score],
  passed: ["BOOLEAN", ({ status }) => status.passed],
  safety_violation: ["BOOLEAN", ({ status }) => status.safetyViolation],
  failure: ["VARCHAR", ({ failure }) => failure?.label],
  failure_source: ["VARCHAR", ({ failure }) => failure?.source],
  measures: ["JSON", ({ grade }) => grade?.measures],
  ...usageColumns(({ attempt }: UnitFacts) => attempt?.measured?.usage),
  judge_cost_usd: ["DOUBLE", judgeCostOf],
  abandoned_cost_usd: ["DOUBLE", abandonedCostOf],
  duration_ms: ["BIGINT", ({ attempt }) => attempt?.measured && rounded(attempt.durationMs)],
  agent_ms: ["BIGINT", ({ attempt }) => rounded(attempt?.measured?.agentMs)],
  waited_ms: ["BIGINT", ({ attempt }) => rounded(attempt?.measured?.waitedMs)],
  steps: ["INTEGER", ({ attempt }) => attempt?.measured?.steps],
  tool_calls: ["INTEGER", ({ attempt }) => attempt?.measured?.toolCalls],
  tool_errors: ["INTEGER", toolErrorsOf],
  provider_retries: ["INTEGER", ({ attempt }) => attempt?.measured?.retries],
  started_at: ["TIMESTAMP", ({ attempt }) => attempt?.measured?.startedAt],
  scripted: ["BOOLEAN", ({ scripted }) => scripted],
  self_reported: ["BOOLEAN", ({ key }) => key.model === SELF_REPORTED],
  unit: ["VARCHAR", ({ key }) => key.unit],
  attempt: ["INTEGER", ({ status }) => status.attempt],
  grade: ["INTEGER", ({ status }) => status.grade],
  restarted: ["BOOLEAN", ({ status }) => status.restarted],
  lost: ["VARCHAR", ({ attempt }) => attempt?.measured?.lost],
  shared_from: ["VARCHAR", ({ sharedFrom }) => sharedFrom],
};

export const unitTables = { units: defineTable((unit: UnitFacts) => [unit], unitColumns) };
