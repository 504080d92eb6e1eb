import type { GatewaySession, SessionSummary } from "../gateway/gateway.ts";
import { accessOf } from "../plan/grants.ts";
import type { Unit } from "../plan/plan.ts";
import { writeJson } from "../results/atomic-file.ts";
import { type AttemptRecord, type Fault, RECORD_FORMAT } from "../results/records.ts";
import { GATEWAY_PORT } from "../sandbox/layout.ts";
import type { Sandbox, SandboxImage } from "../sandbox/sandbox.ts";
import { MATRIX_VERSION } from "../version.ts";
import { concludeOwnAgent, readReturned } from "./agent/conclusion.ts";
import { AgentClock } from "./agent-clock.ts";
import { type Conclusion, type Ending, faultIn, MAX_ANSWER_BYTES, outcomeOf } from "./ending.ts";
import { freezeWorkspace } from "./freeze.ts";
import { keyOf } from "./plan-record.ts";
import { faultOf, type RunServices, unlessStopped } from "./services.ts";
import { ANSWER_FILE, harnessCommand, stage } from "./staging.ts";

/** Runs the agent once, and saves its evidence and then its record. */
export async function runAttempt(unit: Unit, attempt: number, services: RunServices): Promise<AttemptRecord> {
  const { folder, backend, gateway, purse, signal } = services;
  const { model, harness, task } = unit;
  const paths = folder.evidencePaths(unit.id, attempt);
  const { network, variables } = accessOf(task, harness);
  // Opened when the harness starts, which is what the times in a trajectory count from.
  let opened: GatewaySession | undefined;
  const session = () =>
    (opened ??= gateway.open({
      model,
      harness,
      task,
      purse,
      network,
      hostEnv: Object.fromEntries(variables.map(({ name, as = name }) => [as, process.env[name] ?? ""])),
      seed: `${task.id}#${unit.repeat}`,
      exchangesPath: paths.exchanges,
    }));
  // The record is saved before the sandbox is removed, so a slow engine cannot put paid work at risk.
  await using cleanup = new AsyncDisposableStack();

  let startedAt = Date.now();
  let image: SandboxImage | undefined;
  let ending: Ending | undefined;
  let fault: Fault | undefined;
  try {
    image = await unlessStopped(backend.images.sandboxImage(task.environment.image, harness), signal);
    startedAt = Date.now();
    const sandbox = cleanup.use(await backend.start({ image, resources: task.environment.resources, signal }));
    ending = await runAgent(unit, sandbox, session, paths.workspace);
  } catch (error) {
    fault = faultOf(error, signal);
  }

  const { agent, report, fault: endingFault } = conclude(unit, ending, await session().close());
  const record: AttemptRecord = {
    format: RECORD_FORMAT,
    run: folder.run,
    ...keyOf(unit),
    attempt,
    startedAt: new Date(startedAt).toISOString(),
    durationMs: Date.now() - startedAt,
    fault: fault ?? endingFault,
    agent,
    traffic: report.traffic,
    provenance: {
      matrixVersion: MATRIX_VERSION,
      modelDigest: model.digest,
      harnessDigest: harness.digest,
      taskDigest: task.digest,
      image: image ? { name: image.name, id: image.id, platform: image.platform } : null,
      engine: backend.description,
    },
  };
  await writeJson(paths.trajectory, report.trajectory);
  await folder.saveAttempt(record);
  return record;
}

function conclude(unit: Unit, ending: Ending | undefined, report: SessionSummary): Conclusion {
  if (!ending) return { agent: null, fault: null, report };
  if (unit.harness.agent) return concludeOwnAgent(unit, unit.harness.agent, ending, report);
  const agent = outcomeOf(unit, ending, report);
  return { agent, fault: faultIn(unit, agent, report), report };
}

async function runAgent(
  unit: Unit,
  sandbox: Sandbox,
  openSession: () => GatewaySession,
  archivePath: string,
): Promise<Ending> {
  const { task } = unit;
  await Promise.all([
    stage(sandbox, unit),
    sandbox.listen(GATEWAY_PORT, (connection) => openSession().accept(connection)),
  ]);

  const session = openSession();
  using clock = new AgentClock(task.timeoutSeconds * 1000, () => session.waitedMs);
  const result = await sandbox.run(
    harnessCommand(unit, session.env),
    AbortSignal.any([clock.expired, session.stopped]),
  );
  const timing = { durationMs: Math.round(clock.elapsedMs), timedOut: clock.expired.aborted };

  // Nothing that the agent left running may change the evidence.
  await sandbox.killProcesses();
  const [answer, returned, { tooLarge }] = await Promise.all([
    sandbox.readFile(ANSWER_FILE, MAX_ANSWER_BYTES),
    unit.harness.agent && readReturned(sandbox),
    freezeWorkspace(sandbox, task.environment.workspace, archivePath, session.redactor),
  ]);
  return session.redactor.data({
    ...result,
    ...timing,
    workspaceTooLarge: tooLarge,
    answerFile: answer?.toString(),
    returned,
  });
}
