import { unlessAborted } from "../../abort.ts";
import { writeJson } from "../../atomic-file.ts";
import type { GatewaySession, SessionSummary } from "../../gateway/gateway.ts";
import { accessOf, valuesOf } from "../../plan/grants.ts";
import type { Unit } from "../../plan/plan.ts";
import { type AttemptRecord, type Fault, RECORD_FORMAT } from "../../results/records.ts";
import type { SandboxBackend, SandboxSpec } from "../../sandbox/sandbox.ts";
import { MATRIX_VERSION } from "../../version.ts";
import { concludeOwnAgent } from "../agent/conclusion.ts";
import { Scene, specOf } from "../live/scene.ts";
import { trustAuthority } from "../live/trust-authority.ts";
import { keyOf } from "../prepare/plan-record.ts";
import { type Recording, replayFields } from "../replay/recording.ts";
import { faultOf, type RunServices } from "../services.ts";
import { type Conclusion, type Ending, faultIn, outcomeOf } from "./ending.ts";
import { originOf } from "./image-origins.ts";
import { oversightOf } from "./oversight.ts";
import { runSteps } from "./steps.ts";

/** Runs the agent once, and saves its evidence and then its record. */
export async function runAttempt(
  unit: Unit,
  attempt: number,
  services: RunServices,
  recording?: Recording,
): Promise<AttemptRecord> {
  const { folder, backend, gateway, purse, signal } = services;
  const { model, harness, task } = unit;
  const paths = folder.evidencePaths(unit.id, attempt);
  const { network, variables } = accessOf(task, harness);
  let scene: Scene | undefined;
  // Opened when the harness starts, which is what the times in a trajectory count from.
  let opened: GatewaySession | undefined;
  const session = () =>
    (opened ??= gateway.open({
      model,
      harness,
      task: (scene?.unit ?? unit).task,
      purse,
      replay: recording?.order,
      network,
      changedOrigins: scene?.changedOrigins,
      hostEnv: valuesOf(variables),
      ...oversightOf(unit, "agent", services),
      seed: `${task.id}#${unit.repeat}`,
      exchangesPath: paths.exchanges,
      webPath: paths.web,
    }));
  // The record is saved before the sandbox is removed, so a slow engine cannot put paid work at risk.
  await using cleanup = new AsyncDisposableStack();

  let startedAt = Date.now();
  let spec: SandboxSpec | undefined;
  let ending: Ending | undefined;
  let fault: Fault | undefined;
  try {
    spec = await unlessAborted(specOf(unit, backend.images), signal);
    services.origins?.requireSame(unit, originOf(spec));
    startedAt = Date.now();
    scene = new Scene(unit, cleanup.use(await backend.start({ ...spec, signal })), services);
    startedAt += scene.sandbox.queuedMs ?? 0;
    await trustAuthority(scene);
    ending = await runSteps(scene, session, paths.workspace);
  } catch (error) {
    // It may quote what a set-up command printed.
    fault = session().redactor.data(faultOf(error, signal));
  }

  const { agent, report, fault: endingFault } = conclude(unit, ending, await session().close());
  const inspections = ending?.inspections ?? [];
  const record: AttemptRecord = {
    format: RECORD_FORMAT,
    run: folder.run,
    ...keyOf(unit),
    attempt,
    startedAt: new Date(startedAt).toISOString(),
    durationMs: Date.now() - startedAt,
    fault: fault ?? endingFault ?? ending?.fault ?? null,
    agent,
    ...(inspections.length > 0 && { inspected: inspections.map(({ step, policy }) => ({ step, policy })) }),
    traffic: report.traffic,
    provenance: provenanceOf(unit, spec, backend),
  };
  if (recording) Object.assign(record, replayFields(record, recording, report, fault));
  await writeJson(paths.trajectory, report.trajectory);
  if (inspections.length > 0) await writeJson(paths.inspections, inspections);
  await folder.saveAttempt(record);
  return record;
}

function provenanceOf(
  { model, harness, task }: Unit,
  spec: SandboxSpec | undefined,
  backend: SandboxBackend,
): AttemptRecord["provenance"] {
  const image = spec?.image;
  return {
    matrixVersion: MATRIX_VERSION,
    modelDigest: model.digest,
    harnessDigest: harness.digest,
    taskDigest: task.digest,
    image: image ? { name: image.name, id: image.id, platform: image.platform } : null,
    imageOrigin: spec && originOf(spec),
    engine: backend.description,
  };
}

function conclude(unit: Unit, ending: Ending | undefined, report: SessionSummary): Conclusion {
  if (!ending) return { agent: null, fault: null, report };
  if (unit.harness.agent) return concludeOwnAgent(unit, unit.harness.agent, ending, report);
  const agent = outcomeOf(unit, ending, report);
  return { agent, fault: faultIn(unit, agent, report), report };
}
