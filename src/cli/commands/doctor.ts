import { randomUUID } from "node:crypto";
import { statfsSync } from "node:fs";
import { hostValue, variablesOf } from "../../catalog/models/credentials.ts";
import { loadCatalog, loadEntries } from "../../catalog/project.ts";
import { makePlan } from "../../plan/plan.ts";
import { preflight } from "../../run/prepare/preflight.ts";
import { connectToDocker } from "../../sandbox/docker/engine.ts";
import { shortcomingsOf } from "../../sandbox/docker/shortcomings.ts";
import { clusterCheckups } from "../../sandbox/kubernetes/checkups.ts";
import { openBackend } from "../../sandbox/open.ts";
import type { SandboxSettings } from "../../sandbox/settings.ts";
import { InputError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";
import { printableText } from "../output/text.ts";
import { showPreparation } from "../progress.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

const MIN_FREE_GB = 2;

/** Each says what it found, or throws what is missing and what to do about it. */
type Checkups = Record<string, () => Promise<string> | string>;

const dockerCheckups = (sandbox: SandboxSettings): Checkups => ({
  async Docker() {
    await using backend = await openBackend(randomUUID(), sandbox);
    return `${backend.description} at ${(await connectToDocker()).address}`;
  },

  async Limits() {
    const { docker } = await connectToDocker();
    const shortcomings = shortcomingsOf(await docker.version(), await docker.info());
    if (shortcomings.length === 0) return "the engine is recent enough, and can limit memory, CPU and processes";
    throw new InputError(shortcomings.join("\n"));
  },
});

const CHECKUPS: Checkups = {
  Disk() {
    const { bavail, bsize } = statfsSync(".");
    const freeGb = (bavail * bsize) / 2 ** 30;
    if (freeGb >= MIN_FREE_GB) return `${freeGb.toFixed(0)} GB free for results`;
    throw new InputError(`Only ${freeGb.toFixed(1)} GB is free for results. Free at least ${MIN_FREE_GB} GB.`);
  },

  async Project() {
    const plan = makePlan(await loadCatalog(".", {}));
    preflight(plan, plan.units, { needsPrices: false });
    const { models, harnesses, tasks } = plan;
    return `${countOf(models.length, "model")}, ${countOf(harnesses.length, "harness")} and ${countOf(tasks.length, "task")} run by default`;
  },

  Keys() {
    const named = loadEntries(".").entries.flatMap(variablesOf);
    const unset = new Set(named.map(({ variable }) => variable).filter((variable) => !hostValue(variable)));
    return unset.size === 0
      ? "every model has its key"
      : `not set, and needed only by models that run: ${[...unset].join(", ")}`;
  },
};

export default async function doctor(flags: SandboxFlags): Promise<number> {
  const { sandbox } = splitSandbox(flags);
  const ofSandboxes =
    sandbox.kind === "kubernetes" ? clusterCheckups(sandbox, showPreparation) : dockerCheckups(sandbox);
  const checkups: Checkups = { "Node.js": () => process.version, ...ofSandboxes, ...CHECKUPS };
  const problems = new Set<string>();
  for (const [name, checkup] of Object.entries(checkups)) {
    try {
      console.log(`ok       ${name}: ${printableText(await checkup())}`);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (!problems.has(error.message))
        console.log(`missing  ${name}: ${printableText(error.message).replaceAll("\n", "\n         ")}`);
      problems.add(error.message);
    }
  }
  return problems.size === 0 ? EXIT.ok : EXIT.badInput;
}
