import type { Unit } from "../../plan/plan.ts";
import type { Sandbox, Usage } from "../../sandbox/sandbox.ts";
import { withinLimit } from "../../support/abort.ts";
import { UnitError } from "../../support/errors.ts";
import type { UnitBackend } from "../services.ts";

const ANSWER_LIMIT_MS = 500;
const ENDED: Usage = { memoryBytes: 0, busyThreads: 0 };
/** A guest that gets no time to answer is in a sandbox that is hard at work. */
const UNANSWERED: Usage = { memoryBytes: 2 ** 28, busyThreads: 1 };

/** One unit's place on the host, from its admission until it ends or is stopped to make room. */
export class Place {
  readonly unit: Unit;
  /** Starts the unit's sandboxes, so that they can be measured. */
  readonly backend: UnitBackend;
  /** When its first sandbox had started. */
  begunAt: number | undefined;
  readonly #stop = new AbortController();
  readonly stopped = this.#stop.signal;
  readonly #sandboxes: Sandbox[] = [];

  constructor(unit: Unit, backend: UnitBackend) {
    this.unit = unit;
    this.backend = {
      description: backend.description,
      images: backend.images,
      start: async (spec) => {
        const sandbox = await backend.start(spec);
        this.begunAt ??= performance.now();
        this.#sandboxes.push(sandbox, ...sandbox.sidecars);
        return sandbox;
      },
    };
  }

  async usage(): Promise<Usage> {
    const ask = (sandbox: Sandbox) =>
      withinLimit(ANSWER_LIMIT_MS, () => sandbox.usage().catch(() => ENDED)).catch(() => UNANSWERED);
    return (await Promise.all(this.#sandboxes.map(ask))).reduce(
      (sum, { memoryBytes, busyThreads }) => ({
        memoryBytes: sum.memoryBytes + memoryBytes,
        busyThreads: sum.busyThreads + busyThreads,
      }),
      ENDED,
    );
  }

  stop(lacking: string): void {
    this.#stop.abort(
      new UnitError("interrupted", `it was stopped for a while, because the host was short of ${lacking}`),
    );
  }
}
