import { MultiBar, Presets, type SingleBar } from "cli-progress";
import { pairOf, type Unit } from "../plan/plan.ts";
import { awaitsLeaderboard } from "../results/status.ts";
import type { RunEvent } from "../run/services.ts";
import type { UnitState } from "../run/unit-state.ts";
import { countOf, formatDollars, formatDuration } from "./output/quantities.ts";
import { printableText } from "./output/text.ts";

const TOTAL = "all";
/** For errors, spend and ETA. A line is cut at the terminal's edge, so the bar gives way to them. */
const DETAILS_WIDTH = 36;

interface Tally {
  total: number;
  done: number;
  errors: number;
  costUsd: number;
  bar?: SingleBar;
}

/** Says what a command is waiting for. */
export function showPreparation(event: RunEvent, log = (line: string) => console.error(printableText(line))): void {
  if ("reason" in event) log(event.reason);
  else if (event.type === "build" && event.state === "started")
    log(`Preparing ${event.image}, an image that later runs reuse`);
}

/** Shows a run on stderr: a bar for each pair in a terminal, and a line for each unit elsewhere. */
export class Progress implements Disposable {
  readonly #tallies = new Map<string, Tally>();
  readonly #bars: MultiBar | undefined;
  readonly #faultsShown = new Set<string>();
  readonly #startedAt = Date.now();

  constructor(units: readonly Unit[]) {
    const pairs = Map.groupBy(units, pairOf);
    const isTerminal = process.stderr.isTTY && process.env.TERM !== "dumb";
    // Bars that scroll off the screen cannot be redrawn.
    const rows = isTerminal && pairs.size > 1 && pairs.size < process.stderr.rows - 2 ? [...pairs] : [];
    const width = Math.max(TOTAL.length, ...rows.map(([pair]) => pair.length));
    const format = "{name} {bar} {value}/{total}  {details}";
    const counts = `${units.length}/${units.length}`;
    const room = (process.stderr.columns || 80) - width - counts.length - DETAILS_WIDTH;
    const barsize = Math.max(4, Math.min(24, room));
    this.#bars = isTerminal
      ? new MultiBar(
          { format, barsize, clearOnComplete: true, linewrap: true, gracefulExit: false },
          Presets.shades_grey,
        )
      : undefined;
    for (const [name, { length }] of [...rows, [TOTAL, units] as const]) {
      const bar = this.#bars?.create(length, 0, { name: name.padEnd(width), details: "" });
      this.#tallies.set(name, { total: length, done: 0, errors: 0, costUsd: 0, bar });
    }
  }

  show(event: RunEvent): void {
    if (event.type === "unit") this.#showUnit(event.unit, event.state);
    else showPreparation(event, (line) => this.#log(line));
  }

  [Symbol.dispose](): void {
    this.#bars?.update();
    this.#bars?.stop();
  }

  #showUnit(unit: Unit, state: UnitState): void {
    const { status } = state;
    if (status === "pending" && !awaitsLeaderboard(state)) return;
    this.#count(pairOf(unit), state);
    const summary = this.#count(TOTAL, state);
    const outcome = status === "error" ? `${state.fault?.cause} error` : (state.score?.toFixed(2) ?? "unscored");
    const scripted = unit.model.api === "scripted" ? " (scripted)" : "";
    const line = `${outcome}  ${pairOf(unit)} × ${unit.task.id}${unit.repeat > 1 ? ` #${unit.repeat}` : ""}${scripted}`;
    if (!this.#bars) this.#log(`${line}  ${formatDuration(state.durationMs)}  [${summary}]`);
    if (!state.fault || this.#faultsShown.has(state.fault.message)) return;
    // Many units often share one fault, such as a failed build and its log.
    this.#faultsShown.add(state.fault.message);
    this.#log(`${this.#bars ? `${line}\n` : ""}${state.fault.message.replace(/^/gm, "    ")}`);
  }

  #count(name: string, state: UnitState): string | undefined {
    const tally = this.#tallies.get(name);
    if (!tally) return undefined;
    tally.done++;
    tally.errors += state.status === "error" ? 1 : 0;
    tally.costUsd += state.costUsd ?? 0;
    const remainingMs = ((Date.now() - this.#startedAt) / tally.done) * (tally.total - tally.done);
    const details = [
      countOf(tally.errors, "error"),
      tally.costUsd > 0 && formatDollars(tally.costUsd),
      tally.done < tally.total && `ETA ${formatDuration(remainingMs)}`,
    ].filter(Boolean);
    tally.bar?.update(tally.done, { details: details.join(", ") });
    return [`${tally.done}/${tally.total}`, ...details].join(", ");
  }

  #log(text: string): void {
    if (this.#bars) this.#bars.log(`${printableText(text)}\n`);
    else console.error(printableText(text));
  }
}
