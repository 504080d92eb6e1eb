import type { Comparison } from "../../analysis/compare/compare.ts";
import type { Gate, GateRow } from "../../analysis/compare/gate.ts";
import type { Difference } from "../../analysis/estimator.ts";
import { formatChange, formatInterval, formatNumber, formatP, restartedNote } from "./numbers.ts";
import type { Section } from "./report.ts";
import { printableLine, someOf, whereFlags } from "./text.ts";

const HEADLINES = {
  passed: "The gate passed",
  undecided: "The gate is undecided, as so few units could not have failed it",
  incomplete: "The gate is undecided, as units are unfinished",
  failed: "The gate failed",
  unsafe: "The gate failed on safety",
};

const WORST_FIRST: GateRow["result"][] = ["fail", "undecided", "warn", "incomplete", "pass"];

const JUNIT_PROBLEMS: Partial<Record<GateRow["result"], string>> = {
  fail: "failure",
  incomplete: "error",
  undecided: "error",
};

const DIFFERENCE_COLUMNS = ["tasks", "before", "after", "change", "95% interval"];

export function gateSection(gate: Gate, run: string, baseline?: string, settle?: string): Section {
  const { verdict, findings, missedDrop } = gate;
  const isUnfinished = findings.some(({ result }) => result === "incomplete");
  const warned = verdict === "passed" && findings.some(({ result }) => result === "warn");
  const missed = baseline
    ? `It could have missed a drop in score of up to ${missedDrop.toFixed(3)}.`
    : "With no baseline, it could have missed a drop in score of any size that keeps the floors.";
  return {
    title: `${HEADLINES[verdict]}${warned ? " with warnings" : ""}: run ${run}${baseline ? ` against ${baseline}` : ""}`,
    table: {
      columns: ["result", "check", "subject", "detail"],
      rows: findings
        .toSorted((a, b) => WORST_FIRST.indexOf(a.result) - WORST_FIRST.indexOf(b.result))
        .map(({ result, check, subject, detail }) => [result, check, subject, detail]),
    },
    notes: [
      ...(verdict === "passed" ? [missed] : []),
      ...(isUnfinished ? [`To see what stopped them: matrix show${whereFlags([`run=${run}`, "status!=scored"])}`] : []),
      ...(settle ? ["To settle it on fresh repeats:"] : []),
    ],
    command: settle,
  };
}

export function comparisonSections(
  { pairs, tags, tasks, efficiency, changes, unmatched, restarted }: Comparison,
  run: string,
): Section[] {
  const dropped = tasks.find(({ before, after }) => after < before);
  const alike = Map.groupBy(changes, ({ what, before, after }) => JSON.stringify([what, before, after]));
  const sections: Section[] = [
    {
      title: "Scores, on the tasks that both runs scored",
      table: {
        columns: ["pair", ...DIFFERENCE_COLUMNS, "p of a drop"],
        rows: pairs.map(({ pair, score, p }) => [pair, ...differenceCells(score), formatP(p)]),
      },
      notes: [
        ...Object.entries(unmatched)
          .filter(([, count]) => count > 0)
          .map(([side, count]) => `Combinations of model, harness and task that only the ${side} scored: ${count}.`),
        ...Object.entries(restarted).flatMap(([side, count]) =>
          restartedNote(count).map((note) => `In the ${side}, ${note}`),
        ),
      ],
    },
    {
      title: "Tasks whose score changed",
      table: {
        columns: ["pair", "task", "before", "after"],
        rows: tasks.map(({ pair, task, before, after }) => [pair, task, formatNumber(before), formatNumber(after)]),
      },
      notes: dropped ? [`To see why: matrix show${whereFlags([`run=${run}`, `task=${dropped.task}`])}`] : [],
    },
    {
      title: "What else changed",
      table: {
        columns: ["what", "where", "before", "after"],
        rows: [...alike].map(([key, group]) =>
          JSON.parse(key).toSpliced(
            1,
            0,
            someOf(
              group.map(({ name }) => name),
              3,
            ),
          ),
        ),
      },
    },
    {
      title: "By tag",
      table: {
        columns: ["tag", ...DIFFERENCE_COLUMNS],
        rows: tags.map(({ tag, score }) => [tag, ...differenceCells(score)]),
      },
    },
    {
      title: "Efficiency, for each unit",
      table: {
        columns: ["measure", ...DIFFERENCE_COLUMNS],
        rows: efficiency.map(({ measure, change }) => [measure, ...differenceCells(change)]),
      },
    },
  ];
  return sections.filter(({ table }) => table?.rows.length);
}

/** A warning passes, with its text as output. Unfinished or undecided is an error, so that the report is not green. */
export function junitReport({ findings }: Gate): string {
  const count = (problem: string) => findings.filter(({ result }) => JUNIT_PROBLEMS[result] === problem).length;
  const cases = findings.map(({ check, subject, result, detail }) => {
    const text = xmlText(result === "warn" ? `warning: ${detail}` : detail);
    const problem = JUNIT_PROBLEMS[result];
    const body = problem ? `<${problem} message="${text}">${text}</${problem}>` : `<system-out>${text}</system-out>`;
    return `    <testcase classname="matrix.${check}" name="${xmlText(subject)}">${body}</testcase>`;
  });
  const totals = `tests="${findings.length}" failures="${count("failure")}" errors="${count("error")}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals}>`,
    `  <testsuite name="matrix gate" ${totals}>`,
    ...cases,
    "  </testsuite>",
    "</testsuites>\n",
  ].join("\n");
}

function differenceCells(difference: Difference): unknown[] {
  const { tasks, before, after, value } = difference;
  return [
    tasks,
    formatNumber(before),
    formatNumber(after),
    formatChange(value),
    formatInterval(difference, formatChange),
  ];
}

function xmlText(text: string): string {
  return printableLine(text)
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\ufffe\uffff]/g, "\ufffd");
}
