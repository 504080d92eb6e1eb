import * as z from "zod";
import { isOutside } from "../../catalog/harnesses/agent/agent.ts";
import type { OwnAgent } from "../../catalog/harnesses/harness.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { SessionSummary } from "../../gateway/gateway.ts";
import { kindOf } from "../../grade/checks/registry.ts";
import type { Unit } from "../../plan/plan.ts";
import type { AgentOutcome } from "../../results/records.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { parseJson } from "../../support/json.ts";
import { type Facts, outcomeOf } from "../attempt/blame.ts";
import { type AgentEnding, MAX_ANSWER_BYTES } from "../attempt/ending.ts";
import { type Reply, readReply } from "./envelope.ts";
import { FAILURE_FILE, REPLY_FILE } from "./invocation.ts";
import { selfReported, withOwnTools } from "./reported-work.ts";

const MAX_REPLY_BYTES = 16 * 2 ** 20;
const MAX_MESSAGE_CHARACTERS = 1500;
/** How a shell says that it cannot run, or cannot find, a command. */
const NOT_STARTED = [126, 127];

/** `integration` means that the agent could not be put to the task, so that no score would be fair. */
const driverFailure = z.object({ integration: z.boolean(), message: z.string() });

export async function readReturned(sandbox: Sandbox): Promise<NonNullable<AgentEnding["returned"]>> {
  const [reply, failure] = await Promise.all([
    sandbox.readFile(REPLY_FILE, MAX_REPLY_BYTES + 1),
    sandbox.readFile(FAILURE_FILE, MAX_ANSWER_BYTES),
  ]);
  return {
    reply: reply?.toString() ?? "",
    tooLarge: (reply?.length ?? 0) > MAX_REPLY_BYTES,
    failure: failure?.toString() ?? "",
  };
}

/** Tells an agent's own failures, which are scored, from those of its wiring, which are errors. */
export function concludeOwnAgent(
  unit: Unit,
  own: OwnAgent,
  ending: AgentEnding,
  observed: SessionSummary,
): Pick<Facts, "agent" | "report" | "wiringProblem"> {
  const { returned } = ending;
  const reply = readReply(returned?.reply ?? "", own.output);
  const failure = driverFailure.safeParse(parseJson(returned?.failure ?? "")).data;
  const outside = isOutside(own);
  const recorded = outside ? selfReported(observed, reply) : observed;
  const { tools } = observed.trajectory;
  const trajectory = withOwnTools(
    recorded.trajectory,
    unit.task,
    ({ name, result }) => outside || (result !== null && (tools.length === 0 || tools.includes(name))),
  );

  const plain = outcomeOf(unit, ending, observed);
  const stop = stopOf(plain.stop, reply, failure?.message);
  const given = ending.answerFile ?? answerOf(reply, unit.task);
  const answer = stop && !given.trim() ? (observed.finalText ?? "") : given;
  const agent = { ...plain, stop, answer: answer.slice(0, MAX_ANSWER_BYTES) };

  const problem = () => {
    if (failure?.integration) return failure.message;
    if (own.way === "subprocess" && NOT_STARTED.includes(ending.exitCode)) return "its command could not be started";
    if (outside && reply.status === "error" && reply.steps.length === 0) return `before any step, ${stop?.message}`;
    if (stop) return undefined;
    if (returned?.tooLarge) return `its result is over ${MAX_REPLY_BYTES / 2 ** 20} MB`;
    if (reply.problem) return reply.problem;
    return given.trim() || hasSilentModel(observed) ? undefined : blankCompletion(observed);
  };
  return { agent, report: { ...recorded, trajectory }, wiringProblem: problem()?.slice(0, MAX_MESSAGE_CHARACTERS) };
}

/** A limit that stopped the agent outranks what it or its driver says, which outranks a bare exit code. */
function stopOf(stop: AgentOutcome["stop"], { status, error }: Reply, failure: string | undefined): typeof stop {
  if (stop && stop.cause !== "crash") return stop;
  const said = status === "completed" ? failure : `it reported the status "${status}"${error && `: ${error}`}`;
  if (said === undefined) return stop;
  return { cause: status === "timeout" ? "timeout" : "crash", message: said.slice(0, MAX_MESSAGE_CHARACTERS) };
}

/** Of an envelope with both, checks of data get the structured output and all others the text. */
function answerOf({ final, structured }: Reply, { grading }: Task): string {
  const wantsData = grading.checks.some((check) => kindOf(check).readsJson);
  return structured && (wantsData || !final.trim()) ? structured : final;
}

/** If the model itself ended on nothing, a blank answer is the model's doing. */
function hasSilentModel({ trajectory }: SessionSummary): boolean {
  const last = trajectory.steps.findLast(({ thread }) => thread === 0);
  return last !== undefined && !last.text.trim() && last.toolCalls.length === 0;
}

function blankCompletion({ traffic }: SessionSummary): string {
  const when = traffic.replies > 0 ? ", though its model had replied" : "";
  return `it returned a blank completion${when}. Have it return its answer, or say where that is with \`output\``;
}
