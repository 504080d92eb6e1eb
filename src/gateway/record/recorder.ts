import { awakeMs } from "../../support/clock.ts";
import type { Scrub } from "../providers/secrets.ts";
import { type Exchange, ExchangeLog } from "./exchanges.ts";
import { takeServedOutcomes } from "./tool-failures.ts";
import type { TaskToolCall, Traffic, Trajectory, Usage } from "./trajectory.ts";
import { TrajectoryBuilder } from "./trajectory-builder.ts";
import { type Spent, totalSpent } from "./usage.ts";

export interface RecordedCalls {
  traffic: Traffic;
  trajectory: Trajectory;
  /** The main thread's last assistant text. */
  finalText: string | undefined;
}

/** A call that has arrived. Its record is completed when it ends. */
export interface Entry {
  number: number;
  startedAt: number;
  /** On the trajectory's clock. */
  startMs: number;
  /** Whether it went to another model than the unit's. */
  auxiliary: boolean;
}

export interface FinishedCall extends Omit<Exchange, "call" | "thread" | "startMs" | "durationMs" | "spent"> {
  usage: Usage;
  /** If estimates make it more than the cost. */
  chargedUsd?: number;
  retries: number;
  /** The recorded call that this one repeats, and whose length and cost it takes. */
  replayed?: Exchange;
}

const MAX_DROPPED = 100;
const MAX_DROPPED_LENGTH = 100;

function finalTextOf({ steps }: Trajectory): string | undefined {
  return steps.findLast(({ thread, text }) => thread === 0 && text.trim())?.text;
}

/** All that is kept of one unit's model calls. */
export class Recorder {
  readonly trajectory: TrajectoryBuilder;
  readonly #log: ExchangeLog;
  readonly #scrub: Scrub;
  readonly #openedAt = awakeMs();
  readonly #spent: Spent[] = [];
  readonly #unloggedProbes: Spent[] = [];
  readonly #dropped = new Set<string>();
  #calls = 0;
  #retries = 0;
  #skippedMs = 0;

  constructor(taskPrompt: string, exchangesPath: string, scrub: Scrub) {
    this.trajectory = new TrajectoryBuilder(taskPrompt);
    this.#log = new ExchangeLog(exchangesPath);
    this.#scrub = scrub;
  }

  get elapsedMs(): number {
    return Math.round(awakeMs() - this.#openedAt + this.#skippedMs);
  }

  get skippedMs(): number {
    return this.#skippedMs;
  }

  get finalText(): string | undefined {
    return finalTextOf(this.trajectory.build().trajectory);
  }

  /** The trajectory's clock counts a replayed call as if it had been waited for. */
  skip(ms: number): void {
    this.#skippedMs += ms;
  }

  shareRepeats(request: Exchange["request"]): void {
    this.#log.shareRepeats(request);
  }

  begin(auxiliary: boolean): Entry {
    return { number: ++this.#calls, startedAt: awakeMs(), startMs: this.elapsedMs, auxiliary };
  }

  end(
    { number, startedAt, startMs, auxiliary }: Entry,
    { usage, chargedUsd = usage.costUsd ?? 0, retries, replayed, ...exchange }: FinishedCall,
  ) {
    const charge = replayed ? { chargedUsd: 0, replayed: true as const } : { chargedUsd };
    const spent = { usage, ...charge, ...(auxiliary && { auxiliary: exchange.model }) };
    this.#spent.push(spent);
    this.#retries += retries;
    const times = { startMs, durationMs: replayed?.durationMs ?? Math.round(awakeMs() - startedAt) };
    const probes = this.#unloggedProbes.length > 0 ? this.#unloggedProbes.splice(0) : undefined;
    this.#log.add({ call: number, ...times, ...exchange, spent, probes, response: this.#scrub(exchange.response) });
    return times;
  }

  addProbe(spent: Spent): void {
    this.#spent.push(spent);
    this.#unloggedProbes.push(spent);
  }

  drop(what: string): void {
    if (this.#dropped.size < MAX_DROPPED) this.#dropped.add(what.slice(0, MAX_DROPPED_LENGTH));
  }

  close(waitedMs: number, served: readonly TaskToolCall[]): RecordedCalls {
    const { trajectory, threads } = this.trajectory.build();
    takeServedOutcomes(trajectory.steps, served);
    this.#log.close(threads);
    const main = trajectory.steps.filter((step) => step.thread === 0);
    const toolCalls = main.flatMap((step) => step.toolCalls);
    const revealsErrors = toolCalls.length === 0 || toolCalls.some(({ failed }) => failed !== null);
    const traffic: Traffic = {
      ...totalSpent(this.#spent),
      replies: trajectory.steps.length,
      steps: main.length,
      toolCalls: toolCalls.length,
      toolErrors: revealsErrors ? toolCalls.filter(({ failed }) => failed).length : null,
      retries: this.#retries,
      waitedMs,
      dropped: [...this.#dropped].sort(),
    };
    return { traffic, trajectory, finalText: finalTextOf(trajectory) };
  }
}
