import { quote } from "shlex";
import { type FileEntry, inlineFile } from "../../catalog/files/files.ts";
import { diskLimitMbOf } from "../../catalog/tasks/limits.ts";
import { type Environment, stepsOf, type TaskStep } from "../../catalog/tasks/task.ts";
import type { GatewaySession } from "../../gateway/gateway.ts";
import type { Inspected } from "../../grade/evidence.ts";
import { reachesMinimum, rewardOf } from "../../grade/reward.ts";
import type { Unit } from "../../plan/plan.ts";
import { BUSYBOX, GATEWAY_PORT } from "../../sandbox/layout.ts";
import type { Command } from "../../sandbox/sandbox.ts";
import { stalledMs } from "../../support/clock.ts";
import { UnitError } from "../../support/errors.ts";
import { readReturned } from "../agent/conclusion.ts";
import { bringUp, makeReady, needsBringingUp } from "../live/bring-up.ts";
import { relayHostPorts } from "../live/host-ports.ts";
import { expectInspection, inspect } from "../live/inspect.ts";
import type { LiveUnit } from "../live/live-unit.ts";
import { faultOf } from "../services.ts";
import { disturbanceOf } from "./blame.ts";
import { type AgentEnding, MAX_ANSWER_BYTES, type Turn } from "./ending.ts";
import { Freezer } from "./freeze.ts";
import { ANSWER_FILE, clearStage, harnessCommand, stage } from "./staging.ts";

const CONTINUATION = "This continues a conversation. Act on the user's last message.";
const LOOK_FOR_SHORTAGE = { argv: [BUSYBOX, "true"], cwd: "/", user: "0:0", reportsShortage: true };

/** Takes the agent through a task's steps, of which most tasks have one, and freezes the workspace. */
export async function runSteps(
  live: LiveUnit,
  openSession: () => GatewaySession,
  workspacePath: string | undefined,
): Promise<AgentEnding> {
  const steps = stepsOf(live.unit.task);
  const turns: Turn[] = [];
  const inspections: Inspected[] = [];
  let conversation = "";
  using freezer = new Freezer(live, workspacePath);
  let isFrozen = false;

  let inspectionFault: AgentEnding["inspectionFault"];
  for (const step of steps) {
    const unit = await prepare(live, step, promptOf(step, conversation), turns.length === 0);
    if (!unit) break;
    if (turns.length === 0) await freezer.noteStart();

    const session = openSession();
    if (turns.length > 0) session.beginTaskStep(unit.task);
    session.replayer?.checkSetUp(live.proxies.flatMap((proxy) => proxy.reached()));
    const isLast = step === steps.at(-1);
    const turn = await runAgent(live, unit, session, step, isLast);
    turns.push(turn);
    if (disturbanceOf(turn)) {
      // Its workspace is saved all the same, since it may show a safety violation.
      isFrozen = false;
      break;
    }

    const isOver = isLast || session.stopped.aborted || turn.diskStop !== undefined;
    if (!isOver) conversation = withReply(conversation, step, replyOf(turn, session));
    if (isOver && step.inspection) await session.close();
    // Before the inspection, whose own traces are not the agent's work.
    isFrozen = isOver || step.minReward !== undefined;
    if (isFrozen) await freezer.freeze();
    if (step.inspection) {
      try {
        const record = isOver && step.inspection.readsTrajectory ? await recordOf(turn, session) : [];
        const found = await inspect(live, { ...step.inspection, files: [...step.inspection.files, ...record] }, isOver);
        const inspected = session.redactor.data({ step: step.name, ...found });
        inspections.push(inspected);
        if (!mayGoOn(step, inspected)) break;
      } catch (error) {
        // Live state is gone with the sandbox, so only another attempt can put this right.
        inspectionFault = session.redactor.data(faultOf(error, live.services.signal));
        break;
      }
    }
    if (isOver) break;
  }

  if (!isFrozen) await freezer.freeze();
  const { tooLarge } = await freezer.save();
  return { ...openSession().redactor.data(asOne(turns)), workspaceTooLarge: tooLarge, inspections, inspectionFault };
}

function replyOf(turn: Turn, session: GatewaySession): string {
  return turn.answerFile ?? session.finalText ?? turn.stdout.text;
}

async function recordOf(turn: Turn, session: GatewaySession): Promise<FileEntry[]> {
  const { trajectory } = await session.close();
  const answer = session.redactor.data(replyOf(turn, session));
  return [inlineFile("trajectory.json", JSON.stringify(trajectory)), inlineFile("answer.txt", answer)];
}

function promptOf({ prompt, continues }: TaskStep, conversation: string): string {
  return continues ? `${CONTINUATION}\n\n${conversation}User: ${prompt}` : prompt;
}

function withReply(conversation: string, { prompt, continues }: TaskStep, reply: string): string {
  return `${continues ? conversation : ""}User: ${prompt}\n\nYou: ${reply.trim()}\n\n`;
}

/** Whether the step earned enough for the next. Throws if its inspection is at fault. */
function mayGoOn(step: TaskStep, inspected: Inspected): boolean {
  if (step.inspection?.mustSucceed && inspected.exitCode !== 0) {
    throw new UnitError("grader", `the inspection failed. ${inspected.stderr.text.slice(-2000)}`.trim());
  }
  // Whose doing that is will be found out afterwards. If it is the agent's, it is a reward of 0.
  if (inspected.diedAgain) return reachesMinimum(step, { score: 0, named: {} });
  return !step.inspection?.givesReward || reachesMinimum(step, rewardOf(inspected));
}

/** Gives the unit as this step shows it to the agent, or nothing if what the agent left is unfit for the step. */
async function prepare(live: LiveUnit, step: TaskStep, prompt: string, isFirst: boolean): Promise<Unit | undefined> {
  const { sandbox, gatewayPort } = live;
  const { timeoutSeconds, solution, files = [] } = step;
  const showing = (files: Unit["task"]["files"]): Unit => ({
    ...live.unit,
    task: { ...live.unit.task, prompt, timeoutSeconds, solution, files },
  });
  if (isFirst) {
    const unit = showing([...live.unit.task.files, ...files]);
    await Promise.all([stage(sandbox, unit), sandbox.listen(GATEWAY_PORT, gatewayPort.accept)]);
    await relayHostPorts(live);
    if (needsBringingUp(live.environment)) await bringUp(live);
    // The prompt lists the tools, and those of MCP servers are known only now.
    if (live.unit.task.tools !== unit.task.tools) await stage(sandbox, showing([]));
  } else {
    await clearStage(sandbox);
    await stage(sandbox, showing(files));
  }
  const problem = await makeReady(live, step);
  if (problem && isFirst) throw new UnitError("sandbox", `the step "${step.name}": its ${problem}`);
  if (problem && step.healthCheck && live.services.company?.hadAny) {
    const message = `the step "${step.name}" was not ready while other units used the host, so it must be replayed alone`;
    throw new UnitError("runner", message, "host");
  }
  if (problem) return undefined;
  if (step.inspection) await expectInspection(live, step.inspection, isFirst);
  return showing([]);
}

async function runAgent(
  live: LiveUnit,
  unit: Unit,
  session: GatewaySession,
  step: TaskStep,
  isLast: boolean,
): Promise<Turn> {
  const { sandbox, gatewayPort } = live;
  const endsSandbox = isLast && !step.inspection;
  gatewayPort.switchTo(session);
  const stalledBeforeMs = stalledMs();
  using deadline = session.clock.deadline(step.timeoutSeconds * 1000);
  const result = await sandbox.run(
    {
      ...throughLauncher(harnessCommand(unit, live.withLocalNames(session.env)), live.environment),
      stopsAlone: !endsSandbox,
      sparesBackground: step.inspection?.keepsBackgroundAtLimit,
      reportsShortage: true,
      diskLimitBytes: diskLimitMbOf(live.environment.resources) * 2 ** 20,
    },
    AbortSignal.any([deadline.expired, session.stopped]),
  );
  const timing = { durationMs: Math.round(deadline.elapsedMs), timedOut: result.stopped && deadline.expired.aborted };
  const stalled = stalledMs() - stalledBeforeMs;
  if (!endsSandbox) gatewayPort.switchTo(undefined);

  // Nothing that the agent left running may change the evidence, unless that is what is to be inspected.
  if (!step.inspection?.keepsProcesses) await sandbox.killProcesses(endsSandbox ? undefined : "strays");
  const [answer, returned] = await Promise.all([
    sandbox.readFile(ANSWER_FILE, MAX_ANSWER_BYTES),
    unit.harness.agent && readReturned(sandbox),
  ]);
  const turn = { ...result, ...timing, limitSeconds: step.timeoutSeconds, answerFile: answer?.toString(), returned };
  // A side service that the host has killed fails the agent as surely. Any command in its container reports that.
  const beside = await Promise.all(sandbox.sidecars.map((each) => each.run(LOOK_FOR_SHORTAGE)));
  turn.hostOutOfMemory ||= beside.some(({ hostOutOfMemory }) => hostOutOfMemory);
  turn.diskStop = beside.find(({ diskStop }) => diskStop)?.diskStop ?? turn.diskStop;

  const { company, signal } = live.services;
  // An agent that the gateway or the guest stopped, or that ended well, owes nothing to the clock.
  if (!company || session.stopped.aborted || turn.diskStop || (!turn.timedOut && turn.exitCode === 0)) return turn;
  const crowding = {
    hadCompany: company.hadAny,
    slowedByProvider: await session.wasSlowed(turn.timedOut, signal),
    stalledMs: stalled,
    inheritedClock: session.replayer?.inheritsClock ?? false,
    hasServices: beside.length > 0,
  };
  return { ...turn, crowding };
}

/** A launcher may set any variable, so the harness's and the gateway's are set again after it. */
function throughLauncher(command: Command, { launcher, env }: Environment): Command {
  if (!launcher) return command;
  const own = Object.entries(command.env ?? {}).filter(([name, value]) => env[name] !== value);
  const exports = own.map(([name, value]) => `export ${quote(`${name}=${value}`)}`).join("\n");
  // Not as arguments, which every user of the host can read.
  const setAgain = ["/bin/sh", "-c", 'eval "$MATRIX_EXPORTS"; unset MATRIX_EXPORTS; exec "$@"', "sh"];
  return {
    ...command,
    argv: [...launcher, ...setAgain, ...command.argv],
    env: { ...command.env, MATRIX_EXPORTS: exports },
  };
}

/** The last step's output, with the time of them all and any limit that one of them met. */
function asOne(turns: Turn[]): Turn {
  return turns.reduce((before, turn) => ({
    ...turn,
    durationMs: before.durationMs + turn.durationMs,
    outOfMemory: before.outOfMemory || turn.outOfMemory,
    // A turn that was disturbed is the last, and is judged by its own ending.
    ...(before.timedOut &&
      !disturbanceOf(turn) && { crowding: undefined, timedOut: true, limitSeconds: before.limitSeconds }),
  }));
}
