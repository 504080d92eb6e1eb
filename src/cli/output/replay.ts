import type { Divergence } from "../../gateway/replay/matcher.ts";
import type { ReplayComparison, Side } from "../../results/replay-comparison.ts";
import { formatNumber, labelled } from "./numbers.ts";
import { countOf, formatDollars, formatDuration } from "./quantities.ts";
import { renderTable } from "./table.ts";
import { printableLine, quoted } from "./text.ts";

export function renderReplay(replay: ReplayComparison): string {
  const { id, of, recorded, now, divergences } = replay;
  const blocks = [
    [
      printableLine(`${id} is a replay of ${of.unit.slice(0, 8)} in ${of.run}. It counts in no leaderboard or total.`),
      printableLine(describeCourse(replay)),
    ],
    ...divergences.map(divergenceLines),
    recorded ? [sideBySide(recorded, now)] : [],
    now.fault ? quoted(`No score (${now.fault.cause})`, now.fault.message) : [],
    [conclusionOf(replay)],
  ];
  return blocks.flatMap((lines) => (lines.length > 0 ? `${lines.join("\n")}\n` : [])).join("\n");
}

function describeCourse({ steps, wentLive, now, paidUsd }: ReplayComparison): string {
  const live = wentLive ? `, then ${countOf(now.steps - steps, "step")} by ${labelled(now.model, now.scripted)}` : "";
  const paid =
    paidUsd === null ? "Its cost is unknown" : paidUsd > 0 ? `It cost ${formatDollars(paidUsd)}` : "It cost nothing";
  return `${countOf(steps, "step")} from the recording${live}. ${paid}.`;
}

function divergenceLines({ step, what, recorded, now }: Divergence): string[] {
  return [
    printableLine(`Diverged ${step > 0 ? `at step ${step}` : "before step 1"}: ${what}`),
    ...quoted("  recorded", recorded),
    ...quoted("  now", now),
  ];
}

function sideBySide(recorded: Side, now: Side): string {
  const row = (name: string, cell: (side: Side) => string | false) => [name, cell(recorded) || "", cell(now) || ""];
  const rows = [
    row("model", ({ model, scripted }) => labelled(model, scripted)),
    row("score", ({ score }) => (score === null ? "none" : formatNumber(score))),
    ...changedChecks(recorded, now).map(({ name }) => row(`  ${name}`, (side) => formatNumber(scoreOf(side, name)))),
    row("steps", ({ steps }) => `${steps}`),
    row("tokens", ({ usage }) => usage.inputTokens !== null && `${usage.inputTokens + (usage.outputTokens ?? 0)}`),
    row("cost of all steps", ({ usage }) => usage.costUsd !== null && formatDollars(usage.costUsd)),
    row("agent's time", ({ agentMs }) => agentMs !== null && formatDuration(agentMs)),
  ];
  return renderTable({ columns: ["", "recorded", "now"], rows }, "table").trimEnd();
}

function scoreOf({ checks }: Side, name: string): number | undefined {
  return checks.find((check) => check.name === name)?.score;
}

function changedChecks(recorded: Side, now: Side): Side["checks"] {
  return now.checks.filter(({ name }) => recorded.checks.length > 0 && scoreOf(recorded, name) !== scoreOf(now, name));
}

function conclusionOf({ divergences: [first], sameScore, recorded, now }: ReplayComparison): string {
  const course = first ? `It first diverged at step ${first.step}.` : "No divergence.";
  if (sameScore === null && recorded?.checks.length && now.checks.length > 0) {
    return `${course} Without the judge, ${changedChecks(recorded, now).length > 0 ? "the checks differ" : "the checks are the same"}.`;
  }
  if (sameScore === null) return `${course} The scores cannot be compared.`;
  const change = `${formatNumber(recorded?.score)} became ${formatNumber(now.score)}`;
  return `${course} ${sameScore ? "The score is the same." : `The score differs: ${change}.`}`;
}
