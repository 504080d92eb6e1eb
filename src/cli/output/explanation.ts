import type { Explanation } from "../../analysis/explain/explain.ts";
import { SOURCE_NAMES } from "../../grade/attribution/labels.ts";
import {
  formatChange,
  formatInterval,
  formatNumber,
  formatP,
  labelled,
  restartedNote,
  SCRIPTED_NOTE,
} from "./numbers.ts";
import { countOf } from "./quantities.ts";
import type { Section } from "./report.ts";
import { someOf, whereFlags } from "./text.ts";

/** `where` is what the user filtered by, which the commands that it suggests must keep. */
export function explanationSections(explanation: Explanation, where: readonly string[] = []): Section[] {
  const { sensitivity, slicesExamined, departures, bySteps, byTool, scriptedModels } = explanation;
  const modelLabel = (model: string) => labelled(model, scriptedModels.includes(model));
  const optional: Section[] = [
    failureSection(explanation, where),
    {
      title: "How much the harness matters to each model",
      table: {
        columns: ["model", "worst", "score", "best", "score", "gain", "95% interval"],
        rows: sensitivity.map(({ model, worst, best, gain }) => [
          modelLabel(model),
          gain.value === 0 ? "all alike" : worst,
          formatNumber(gain.before),
          gain.value === 0 ? "all alike" : best,
          formatNumber(gain.after),
          formatChange(gain.value),
          formatInterval(gain, formatChange),
        ]),
      },
    },
    {
      title: "Score by number of steps",
      table: {
        columns: ["steps", "units", "score", "95% interval"],
        rows: bySteps.map(({ from, to, units, score }) => [
          from === to ? from : `${from} to ${to}`,
          units,
          formatNumber(score?.value),
          formatInterval(score),
        ]),
      },
    },
    {
      title: "Failures by tool",
      table: {
        columns: ["harness", "tool", "calls", "failed", "error rate"],
        rows: byTool.map((use) => [use.harness, use.tool, use.calls, use.failed, formatNumber(use.errorRate)]),
      },
    },
  ];
  return [
    variationSection(explanation),
    {
      title: "Where a pair departs from its usual level",
      table: {
        columns: ["model", "harness", "tag", "tasks", "score", "expected", "p"],
        rows: departures.map(({ model, harness, tag, tasks, score, expected, p }) => [
          modelLabel(model),
          harness,
          tag,
          tasks,
          formatNumber(score),
          formatNumber(expected),
          formatP(p),
        ]),
      },
      notes: [
        slicesExamined === 0
          ? "No tag has enough tasks to tell."
          : `${departures.length} of ${countOf(slicesExamined, "slice")} examined went beyond chance.`,
      ],
    },
    ...optional.filter(({ table }) => table?.rows.length),
  ];
}

function variationSection({
  models,
  harnesses,
  tasks,
  leftOut,
  modelless,
  variation,
  scriptedModels,
  restarted,
  losses,
}: Explanation): Section {
  const scripted = models.filter((model) => scriptedModels.includes(model));
  const size = [countOf(models.length, "model"), countOf(harnesses.length, "harness"), countOf(tasks.length, "task")];
  return {
    title: `Where the variation comes from, over ${size.join(" × ")}`,
    table: {
      columns: ["source", "share", "p"],
      rows: variation.map(({ source, share, p }) => [source, `${(100 * share).toFixed(1)}%`, formatP(p)]),
    },
    notes: [
      variation.length > 0 ? "The remainder is luck, and which task suits which pair." : "Every score is the same.",
      ...(models.length === 1 && harnesses.length === 1
        ? ["With one model and one harness, only the task can differ. Run a second of either to tell them apart."]
        : []),
      ...Object.entries(leftOut)
        .filter(([, names]) => names.length > 0)
        .map(([what, names]) => `Left out for missing results, ${what}: ${someOf(names)}.`),
      ...(modelless.length > 0 ? [`Left out for calling no model: ${someOf(modelless)}.`] : []),
      ...restartedNote(restarted),
      ...losses,
      ...(scripted.length > 0 ? [`Scripted: ${someOf(scripted)}. ${SCRIPTED_NOTE}`] : []),
    ],
  };
}

function failureSection({ byFailure }: Explanation, where: readonly string[]): Section {
  const filters = whereFlags(where);
  const unjudged = byFailure.some(({ label, source }) => label === "unexplained" && source === "rule");
  return {
    title: "Why units failed",
    table: {
      columns: ["failure", "source", "units", "share", "mostly"],
      rows: byFailure.map(({ label, source, units, share, mostly }) => [
        label,
        SOURCE_NAMES[source],
        units,
        `${(100 * share).toFixed(1)}%`,
        mostly.units > units / 2 ? `${mostly.pair}: ${mostly.units}` : "no one pair",
      ]),
    },
    notes: [
      `To see such units: matrix show${filters} --where failure=${byFailure[0]?.label}`,
      ...(unjudged ? [`To ask a judge about the unexplained ones: matrix attribute${filters}`] : []),
    ],
  };
}
