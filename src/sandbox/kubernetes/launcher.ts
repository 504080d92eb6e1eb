import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UnitError } from "../../support/errors.ts";
import { containersOf } from "../containers.ts";
import { GuestSandbox } from "../guest-sandbox.ts";
import type { Sandbox, SandboxSpec } from "../sandbox.ts";
import type { Cluster } from "./cluster.ts";
import { connectToGuest } from "./exec.ts";
import type { Placement } from "./placement.ts";
import { type Confinement, type Delivery, podSpec, relayCommand } from "./pod-spec.ts";
import { PodError } from "./pod-status.ts";
import type { Pods } from "./pods.ts";

/** Nothing has been spent on a sandbox that has not started, so a passing fault only costs another Pod. */
const TRIES = 4;
const PAUSE_MS = 1000;
const TRIAL_LIMIT_MS = 60_000;

export type Launch = (spec: SandboxSpec, confinement: Confinement) => Promise<Sandbox>;

/** Turns a spec into a Pod with a channel to each of its guests. */
export class Launcher {
  readonly #cluster: Cluster;
  readonly #pods: Pods;
  readonly #placement: Placement;
  delivery: Delivery = "copies";

  constructor(cluster: Cluster, pods: Pods, placement: Placement) {
    this.#cluster = cluster;
    this.#pods = pods;
    this.#placement = placement;
  }

  /**
   * Tries image volumes, since they depend on the API server, admission, the kubelet and the runtime alike. A node that
   * lacks them may leave the Pod waiting for ever.
   */
  async chooseDelivery(probe: SandboxSpec, confinement: Confinement): Promise<void> {
    const signal = AbortSignal.any([AbortSignal.timeout(TRIAL_LIMIT_MS), ...(probe.signal ? [probe.signal] : [])]);
    try {
      await using sandbox = await this.#launchOnce({ ...probe, signal }, confinement, "image volumes", Date.now());
      await sandbox.hasProcesses();
      this.delivery = "image volumes";
    } catch {
      this.delivery = "copies";
    }
  }

  readonly launch: Launch = async (spec, confinement) => {
    const askedAt = Date.now();
    for (let tries = 1; ; tries++) {
      try {
        // The Pod before may have met a node that is older than the trial's.
        return await this.#launchOnce(spec, confinement, tries === 1 ? this.delivery : "copies", askedAt);
      } catch (error) {
        if (!(error instanceof PodError)) throw new UnitError("sandbox", `could not start a Pod: ${messageOf(error)}`);
        if (error.kind !== "passing" || tries === TRIES || spec.signal?.aborted) throw error;
      }
      await Promise.all([this.#pods.lease.check(), sleep(PAUSE_MS * tries)]);
    }
  };

  async #launchOnce(spec: SandboxSpec, confinement: Confinement, delivery: Delivery, askedAt: number) {
    const pod = await this.#pods.start(
      podSpec(spec, confinement, this.#placement, delivery),
      confinement.role,
      spec.signal,
    );
    // No command runs until every guest has taken its one connection and stopped listening.
    const outcomes = await Promise.allSettled(
      containersOf(spec).map(async (own, index) => ({
        own,
        ...(await connectToGuest(this.#cluster, pod, relayCommand(index))),
      })),
    );
    const [main, ...beside] = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : []));
    const close = async () => {
      for (const connection of [main, ...beside]) connection?.stream.destroy();
      await this.#pods.remove(pod);
    };
    const failure = outcomes.find((outcome) => outcome.status === "rejected");
    if (failure || !main) {
      await close();
      throw failure?.reason;
    }
    const sidecars = beside.map(
      (each) => new GuestSandbox({ ...each, close: async () => void each.stream.destroy() }, each.own),
    );
    const queuedMs = (pod.placedAt ?? askedAt) - askedAt;
    return Object.assign(new GuestSandbox({ ...main, close }, spec, sidecars), { queuedMs });
  }
}
