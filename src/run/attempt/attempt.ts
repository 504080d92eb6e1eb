import { join } from "node:path";
import type { GatewaySession, SessionSummary } from "../../gateway/gateway.ts";
import type { JudgeSpending } from "../../gateway/judge-session.ts";
import { storeTraffic } from "../../gateway/record/stored-traffic.ts";
import { totalUsage } from "../../gateway/record/usage.ts";
import type { Inspected } from "../../grade/evidence.ts";
import { accessOf, valuesOf } from "../../plan/grants.ts";
import { ignoresModel } from "../../plan/ignores-model.ts";
import type { Unit } from "../../plan/plan.ts";
import { type AttemptRecord, type Fault, RECORD_FORMAT } from "../../results/records.ts";
import type { EvidencePaths } from "../../results/run-folder.ts";
import type { SandboxSpec } from "../../sandbox/sandbox.ts";
import { unlessAborted } from "../../support/abort.ts";
import { writeJson } from "../../support/atomic-file.ts";
import { ContentStore } from "../../support/content-store.ts";
import { MATRIX_VERSION } from "../../support/version.ts";
import { concludeOwnAgent } from "../agent/conclusion.ts";
import { saveStart } from "../grading/task-start.ts";
import { LiveUnit, specOf } from "../live/live-unit.ts";
import { trustAuthority } from "../live/trust-authority.ts";
import { keyOf } from "../prepare/plan-record.ts";
import { type Recording, replayFields } from "../replay/recording.ts";
import { faultOf, type RunServices, type UnitBackend } from "../services.ts";
import { disturbanceOf, type Facts, faultIn, outcomeOf } from "./blame.ts";
import { egressOptionsOf } from "./egress-options.ts";
import type { AgentEnding } from "./ending.ts";
import { originOf } from "./image-origins.ts";
import { tryOnSolution } from "./solution-control.ts";
import { runSteps } from "./steps.ts";

/** What came of running the agent. It has no `ending` if a `mishap` cut it short. */
interface Observation {
  startedAt: number;
  spec?: SandboxSpec;
  ending?: AgentEnding;
  mishap?: Fault;
  /** Whether the mishap came after the harness had started. */
  wasCutOff: boolean;
  report: SessionSummary;
  /** Of the calls that its verifier and services made to the judge. */
  judging: JudgeSpending[];
  /** Removes the sandbox. */
  cleanup: AsyncDisposableStack;
}

/** Runs the agent once, and saves its evidence and then its record. */
export async function runAttempt(
  unit: Unit,
  attempt: number,
  services: RunServices,
  recording?: Recording,
): Promise<AttemptRecord> {
  const { folder, backend } = services;
  const paths = folder.evidencePaths(unit.id, attempt);
  const couldIgnoreModel = ignoresModel(unit);
  const { startedAt, spec, ending, mishap, judging, ...observed } = await observe(unit, paths, services, recording);
  // The record is saved before the sandbox is removed, so a slow engine cannot put paid work at risk.
  await using cleanup = observed.cleanup;
  const durationMs = Date.now() - startedAt;

  const facts = ending && factsOf(unit, ending, observed.report);
  const { report } = facts ?? observed;
  const inspections = ending?.inspections ?? [];
  let fault = facts ? faultIn(facts) : (mishap ?? null);
  if (!fault && inspections.some(({ diedAgain }) => diedAgain)) {
    // On a full cluster, the solution's sandbox would wait for this one in vain.
    await cleanup.disposeAsync();
    const inspect = (control: Unit, scratch: string) => inspectionsOf(control, scratch, services, judging);
    fault = await tryOnSolution(unit, inspections, inspect).then(
      () => null,
      (error) => faultOf(error, services.signal),
    );
  }

  const record: AttemptRecord = {
    format: RECORD_FORMAT,
    run: folder.run,
    ...keyOf(unit),
    attempt,
    startedAt: new Date(startedAt).toISOString(),
    durationMs,
    fault,
    agent: facts?.agent ?? null,
    ...(inspections.length > 0 && { inspected: inspections.map(({ step, policy }) => ({ step, policy })) }),
    traffic: report.traffic,
    ...judgeFields(judging),
    provenance: provenanceOf(unit, spec, backend),
    ...(observed.wasCutOff && unit.harness.api === "none" && { cutOffUnrecorded: true }),
    ...(couldIgnoreModel && report.traffic.requests === 0 && { anyModel: true }),
  };
  const wasCutShort = !ending || disturbanceOf(ending);
  if (recording && !wasCutShort) Object.assign(record, replayFields(record, recording, report));
  await storeTraffic(paths, report.trajectory);
  if (inspections.length > 0) await writeJson(paths.inspections, inspections);
  await saveStart(folder, unit.task);
  await folder.saveAttempt(record);
  return record;
}

function judgeFields(calls: readonly JudgeSpending[]): Pick<AttemptRecord, "judgeUsage" | "judgeChargedUsd"> {
  const usages = calls.flatMap((call) => call.usages);
  const judgeChargedUsd = calls.reduce((sum, { chargedUsd }) => sum + chargedUsd, 0);
  return {
    ...(usages.length > 0 && { judgeUsage: totalUsage(usages) }),
    ...(judgeChargedUsd > 0 && { judgeChargedUsd }),
  };
}

/** Adds what it spends on the judge to `spent`. */
async function inspectionsOf(
  unit: Unit,
  scratch: string,
  services: RunServices,
  spent: JudgeSpending[],
): Promise<Inspected[]> {
  const paths = { exchanges: join(scratch, "exchanges"), web: join(scratch, "web") };
  const { ending, judging, cleanup } = await observe(unit, { ...paths, content: new ContentStore(scratch) }, services);
  spent.push(...judging);
  await cleanup.disposeAsync();
  return ending?.inspections ?? [];
}

async function observe(
  unit: Unit,
  paths: Pick<EvidencePaths, "exchanges" | "web" | "content"> & { workspace?: string },
  services: RunServices,
  recording?: Recording,
): Promise<Observation> {
  const { backend, gateway, runBudget, onToolTurn, signal } = services;
  const { model, harness, task } = unit;
  const { network, variables } = accessOf(task, harness);
  let live: LiveUnit | undefined;
  // Opened when the harness starts, which is what the times in a trajectory count from.
  let opened: GatewaySession | undefined;
  const session = () =>
    (opened ??= gateway.open({
      model,
      harness,
      task: (live?.unit ?? unit).task,
      runBudget,
      onToolTurn,
      replay: recording?.order,
      network,
      changedOrigins: live?.changedOrigins,
      hostEnv: valuesOf(variables),
      ...egressOptionsOf(unit, "agent", services),
      seed: `${task.id}#${unit.repeat}`,
      exchangesPath: paths.exchanges,
      webPath: paths.web,
      content: paths.content,
    }));
  await using cleanup = new AsyncDisposableStack();

  let startedAt = Date.now();
  let spec: SandboxSpec | undefined;
  let ending: AgentEnding | undefined;
  let mishap: Fault | undefined;
  let wasCutOff = false;
  try {
    spec = await unlessAborted(specOf(unit, backend.images), signal);
    services.origins?.requireSame(unit, originOf(spec));
    startedAt = Date.now();
    live = new LiveUnit(unit, cleanup.use(await backend.start({ ...spec, signal })), services);
    startedAt += live.sandbox.queuedMs ?? 0;
    await Promise.all([trustAuthority(live), live.judgePort.listenIn(live.sandbox)]);
    ending = await runSteps(live, session, paths.workspace);
    ending.inspectionFault ??= await live.judgePort.serviceFault(signal);
  } catch (error) {
    wasCutOff = opened !== undefined;
    // It may quote what a set-up command printed.
    mishap = session().redactor.data(faultOf(error, signal));
  }
  const report = await session().close();
  const judging = (await live?.judgePort.close()) ?? [];
  return { startedAt, spec, ending, mishap, wasCutOff, report, judging, cleanup: cleanup.move() };
}

function provenanceOf(
  { model, harness, task }: Unit,
  spec: SandboxSpec | undefined,
  backend: UnitBackend,
): AttemptRecord["provenance"] {
  const image = spec?.image;
  return {
    matrixVersion: MATRIX_VERSION,
    modelDigest: model.digest,
    harnessDigest: harness.digest,
    taskDigest: task.digest,
    image: image ? { name: image.name, id: image.id, platform: image.platform, prefixId: image.prefix?.id } : null,
    imageOrigin: spec && originOf(spec),
    engine: backend.description,
  };
}

function factsOf(unit: Unit, ending: AgentEnding, report: SessionSummary): Facts {
  const own = unit.harness.agent && concludeOwnAgent(unit, unit.harness.agent, ending, report);
  return { unit, ending, ...(own ?? { agent: outcomeOf(unit, ending, report), report }) };
}
