/** A run against a provider, on a simulated clock, with the real `Capacity` deciding how much it gets. */
import { Capacity } from "../../src/gateway/providers/capacity.ts";
import type { Try } from "../../src/gateway/providers/slowdown.ts";
import { type Random, seeded } from "../analysis/simulate.ts";

const TICK_MS = 50;

export interface Request {
  model: string;
  inputTokens: number;
  outputTokens: number;
  /** What it takes with the provider to itself. */
  ms: number;
}

/** Gives the nth call of a unit. */
export type Workload = (at: { unit: number; step: number; now: number }, random: Random) => Partial<Request>;

export interface Server {
  /** The speed of each of its calls, from 0 to 1, by its place in the order of arrival. */
  speed(place: number, load: number, now: number): number;
  refuses?(load: number, random: Random): boolean;
}

export interface World {
  server: Server;
  workload: Workload;
  seed: number;
  units?: number;
  steps?: number;
  toolMs?: number;
  /** The time that the host takes to start one unit. */
  startMs?: number;
  /** How late the runner sees a reply, by the units in flight. */
  lagMs?(units: number): number;
  /** In place of `Capacity`. */
  concurrency?: number;
}

interface Unit {
  id: number;
  step: number;
  readyAt: number;
  request?: Request;
}

export function simulate({ server, workload, seed, lagMs, concurrency, ...sizes }: World) {
  const { units = 96, steps = 5, toolMs = 100, startMs = 150 } = sizes;
  const capacity = new Capacity();
  const limit = () => (concurrency ? Infinity : capacity.limit);
  const running = new Set<Unit>();
  let open: { unit: Unit; call: Try; leftMs: number }[] = [];
  const busy = new Set<Unit>();
  const random = seeded(seed);
  const seen = { mostUnits: 0, refusals: 0, calls: [] as { at: number; load: number }[] };
  let [started, nextStartAt] = [0, 0];

  for (let now = 0; started < units || running.size > 0; now += TICK_MS) {
    const lag = lagMs?.(running.size) ?? 0;
    for (const [place, work] of open.entries()) work.leftMs -= TICK_MS * server.speed(place, open.length, now);
    for (const { unit, call } of open.filter(({ leftMs }) => leftMs <= -lag)) {
      const { outputTokens } = unit.request as Request;
      seen.calls.push({ at: now, load: call.load });
      capacity.answered(call, outputTokens, { now, noiseMs: lag });
      busy.delete(unit);
      Object.assign(unit, { step: unit.step + 1, readyAt: now + toolMs, request: undefined });
      if (unit.step === steps) running.delete(unit);
    }
    open = open.filter(({ unit }) => busy.has(unit));

    const ready = [...running].filter((unit) => !busy.has(unit) && unit.readyAt <= now);
    ready.sort((a, b) => a.readyAt - b.readyAt);
    while (ready.length > 0 && open.length < limit()) {
      const unit = ready.shift() as Unit;
      const usual = { model: "m", inputTokens: 1000, outputTokens: 100, ms: 2000 };
      unit.request ??= { ...usual, ...workload({ unit: unit.id, step: unit.step, now }, random) };
      const call = capacity.sent(unit.request.model, unit.request.inputTokens, now);
      if (server.refuses?.(open.length + 1, random)) {
        capacity.unanswered(call, true);
        unit.readyAt = now + 500;
        seen.refusals++;
      } else {
        open.push({ unit, call, leftMs: unit.request.ms });
        busy.add(unit);
      }
    }

    const allowed = concurrency ?? (ready.length > 0 ? 1 : capacity.units);
    if (started < units && now >= nextStartAt && running.size < allowed) {
      running.add({ id: started++, step: 0, readyAt: now + 600 });
      nextStartAt = now + startMs;
    }
    seen.mostUnits = Math.max(seen.mostUnits, running.size);
  }
  return seen;
}

export const ELASTIC: Server = { speed: () => 1 };

export function withSlots(slots: (now: number) => number): Server {
  return { speed: (place, _load, now) => Number(place < slots(now)) };
}

/** Every stream slows the others, to half speed once there are so many more. */
export function batching(halfSpeedAt: number): Server {
  return { speed: (_place, load) => 1 / (1 + (load - 1) / halfSpeedAt) };
}

export function refusingOver(most: number): Server {
  return { ...ELASTIC, refuses: (load) => load > most };
}

const spread = (random: Random, sigma: number) => Math.exp(sigma * random.normal());
const reply = (outputTokens: number) => ({ outputTokens, ms: 300 + 17 * outputTokens });

/** Each makes latency vary for a reason other than load. */
export const WORKLOADS = {
  steady: () => ({}),
  "long and short replies": (_at, random) => reply(100 * spread(random, 1)),
  "replies of any length in the same time": ({ step }, random) => ({
    outputTokens: 400 / 3 ** step + random.uniform(),
  }),
  "reasoning that grows with each step": ({ step }, random) => reply(30 * 2 ** step * spread(random, 0.3)),
  "later tasks that are harder": ({ unit }, random) => reply((unit < 10 ? 30 : 200) * spread(random, 0.3)),
  "growing prompts": ({ step }) => ({ inputTokens: 1000 + 9000 * step, ms: 1000 + 900 * step }),
  "heavy-tailed noise": (_at, random) => ({ ms: Math.min(30_000, 1000 / (1 - random.uniform()) ** (1 / 1.5)) }),
  "wide noise": (_at, random) => ({ ms: 2000 * spread(random, 0.7) }),
  "a cold start": ({ now }) => ({ ms: 2000 + Math.max(0, 8000 - now) }),
  "a quick model and a slow one": ({ unit }) => (unit % 2 ? { model: "slow", ms: 5000 } : { ms: 700 }),
} satisfies Record<string, Workload>;
