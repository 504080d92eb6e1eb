import { totalUsage } from "../../gateway/record/usage.ts";
import { UNEXPLAINED } from "../../grade/attribution/labels.ts";
import { hasPassed } from "../../grade/verdict.ts";
import { type AttemptRecord, type GradeRecord, judgeUsageOf, type LabelRecord } from "../records.ts";
import { attemptKeyColumns, attributionColumns, defineTable, excerpt, faultColumns, usageColumns } from "./table.ts";

const auxiliaryUsage = ({ traffic }: AttemptRecord) => totalUsage(Object.values(traffic.auxiliary ?? {}));

export const attemptTables = {
  attempts: defineTable((record: AttemptRecord) => [record], {
    ...attemptKeyColumns,
    model: ["VARCHAR", (record) => record.model],
    harness: ["VARCHAR", (record) => record.harness],
    task: ["VARCHAR", (record) => record.task],
    repeat: ["INTEGER", (record) => record.repeat],
    started_at: ["TIMESTAMP", (record) => record.startedAt],
    duration_ms: ["BIGINT", (record) => record.durationMs],
    ...faultColumns,
    agent_ms: ["BIGINT", ({ agent }) => agent?.durationMs],
    exit_code: ["INTEGER", ({ agent }) => agent?.exitCode],
    stop: ["VARCHAR", ({ agent }) => agent?.stop?.cause],
    stop_message: ["VARCHAR", ({ agent }) => agent?.stop?.message],
    answer: ["VARCHAR", ({ agent }) => excerpt(agent?.answer)],
    ...usageColumns(({ traffic }: AttemptRecord) => traffic.usage),
    auxiliary_input_tokens: ["BIGINT", (record) => auxiliaryUsage(record).inputTokens],
    auxiliary_output_tokens: ["BIGINT", (record) => auxiliaryUsage(record).outputTokens],
    auxiliary_cost_usd: ["DOUBLE", (record) => auxiliaryUsage(record).costUsd],
    judged: ["BOOLEAN", ({ judgeUsage }) => Boolean(judgeUsage)],
    judge_input_tokens: ["BIGINT", ({ judgeUsage }) => judgeUsage?.inputTokens],
    judge_output_tokens: ["BIGINT", ({ judgeUsage }) => judgeUsage?.outputTokens],
    judge_cost_usd: ["DOUBLE", ({ judgeUsage }) => judgeUsage?.costUsd],
    replayed_calls: ["INTEGER", ({ traffic }) => traffic.replayed?.calls ?? 0],
    replayed_cost_usd: ["DOUBLE", ({ traffic }) => traffic.replayed?.costUsd ?? 0],
    requests: ["INTEGER", ({ traffic }) => traffic.requests],
    replies: ["INTEGER", ({ traffic }) => traffic.replies],
    steps: ["INTEGER", ({ traffic }) => traffic.steps],
    tool_calls: ["INTEGER", ({ traffic }) => traffic.toolCalls],
    tool_errors: ["INTEGER", ({ traffic }) => traffic.toolErrors],
    provider_retries: ["INTEGER", ({ traffic }) => traffic.retries],
    waited_ms: ["BIGINT", ({ traffic }) => traffic.waitedMs],
    dropped: ["JSON", ({ traffic }) => traffic.dropped],
    auxiliary: ["JSON", ({ traffic }) => traffic.auxiliary],
    matrix_version: ["VARCHAR", ({ provenance }) => provenance.matrixVersion],
    model_digest: ["VARCHAR", ({ provenance }) => provenance.modelDigest],
    harness_digest: ["VARCHAR", ({ provenance }) => provenance.harnessDigest],
    task_digest: ["VARCHAR", ({ provenance }) => provenance.taskDigest],
    image: ["VARCHAR", ({ provenance }) => provenance.image?.name],
    image_id: ["VARCHAR", ({ provenance }) => provenance.image?.id],
    prefix_id: ["VARCHAR", ({ provenance }) => provenance.image?.prefixId],
    platform: ["VARCHAR", ({ provenance }) => provenance.image?.platform],
    engine: ["VARCHAR", ({ provenance }) => provenance.engine],
  }),
};

export const gradeTables = {
  grades: defineTable((record: GradeRecord) => [record], {
    ...attemptKeyColumns,
    grade: ["INTEGER", (record) => record.grade],
    graded_at: ["TIMESTAMP", (record) => record.gradedAt],
    duration_ms: ["BIGINT", (record) => record.durationMs],
    ...faultColumns,
    score: ["DOUBLE", ({ verdict }) => verdict?.score],
    passed: ["BOOLEAN", ({ verdict }) => verdict && hasPassed(verdict)],
    safety_violation: ["BOOLEAN", ({ verdict }) => verdict?.safetyViolation],
    measures: ["JSON", ({ verdict }) => verdict?.measures],
    judged: ["BOOLEAN", (grade) => Boolean(judgeUsageOf(grade))],
    judge_input_tokens: ["BIGINT", (grade) => judgeUsageOf(grade)?.inputTokens],
    judge_output_tokens: ["BIGINT", (grade) => judgeUsageOf(grade)?.outputTokens],
    judge_cost_usd: ["DOUBLE", (grade) => judgeUsageOf(grade)?.costUsd],
    grading_digest: ["VARCHAR", (record) => record.gradingDigest],
    matrix_version: ["VARCHAR", (record) => record.matrixVersion],
  }),
  /** What the rules said of each grade that did not pass. */
  failures: defineTable(
    ({ run, unit, attempt, grade, verdict }: GradeRecord) =>
      verdict && !hasPassed(verdict) ? [{ run, unit, attempt, grade, ...(verdict.attribution ?? UNEXPLAINED) }] : [],
    { ...attemptKeyColumns, grade: ["INTEGER", ({ grade }) => grade], ...attributionColumns },
  ),
  checks: defineTable(
    ({ run, unit, attempt, grade, verdict }: GradeRecord) =>
      (verdict?.marks ?? []).map((mark) => ({ run, unit, attempt, grade, mark })),
    {
      ...attemptKeyColumns,
      grade: ["INTEGER", ({ grade }) => grade],
      name: ["VARCHAR", ({ mark }) => mark.name],
      kind: ["VARCHAR", ({ mark }) => mark.kind],
      category: ["VARCHAR", ({ mark }) => mark.category],
      weight: ["DOUBLE", ({ mark }) => mark.weight],
      score: ["DOUBLE", ({ mark }) => mark.score],
      passed: ["BOOLEAN", ({ mark }) => mark.passed],
      detail: ["VARCHAR", ({ mark }) => excerpt(mark.detail)],
    },
  ),
};

export const labelTables = {
  labels: defineTable((record: LabelRecord) => [record], {
    ...attemptKeyColumns,
    grade: ["INTEGER", (record) => record.grade],
    ...attributionColumns,
    source: ["VARCHAR", (record) => record.source],
    author: ["VARCHAR", (record) => record.author],
    labelled_at: ["TIMESTAMP", (record) => record.labelledAt],
    cost_usd: ["DOUBLE", ({ usage }) => (usage ? usage.costUsd : 0)],
  }),
};
