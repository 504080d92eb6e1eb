import type { LabelRecord } from "../records.ts";
import { attemptKeyColumns, attributionColumns, defineTable } from "./table.ts";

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

/**
 * The label that stands for each failed grade: a person's newest, else a rule's, else a judge's newest. A person's is
 * about the attempt and outlasts a regrade. A judge's rests on the marks that it was shown, and does not.
 */
export const STANDING_LABELS = `
  SELECT run, unit, attempt, grade, label, step, detail, source, author FROM (
    SELECT run, unit, attempt, grade, label, step, detail, 'rule' AS source, NULL::VARCHAR AS author,
      if(label = 'unexplained', 0, 2) AS precedence, NULL::TIMESTAMP AS labelled_at
    FROM recent.failures
    UNION ALL
    SELECT run, unit, attempt, f.grade, l.label, l.step, l.detail, source, author, if(source = 'person', 3, 1), labelled_at
    FROM recent.failures f JOIN recent.labels l USING (run, unit, attempt)
    WHERE source = 'person' OR l.grade = f.grade
  ) QUALIFY row_number() OVER (PARTITION BY run, unit, attempt, grade ORDER BY precedence DESC, labelled_at DESC, label) = 1`;
