import { posix } from "node:path";
import { contentOf } from "../../catalog/files/files.ts";
import { messageOf } from "../../support/errors.ts";
import { argumentText, callsOf, describeCall } from "../checks/calls.ts";
import { callsInLoops } from "../checks/efficiency.ts";
import type { Submission } from "../checks/kind.ts";
import { destinationsOf } from "../checks/outbound.ts";
import type { Evidence } from "../evidence.ts";
import type { CheckResult } from "../score.ts";
import { decodeText, quote } from "../text.ts";
import type { Verdict } from "../verdict.ts";
import { claimedDone, inputUnread, nothingWritten, wrongPath } from "./artifacts.ts";
import type { FailedUnit, Rule } from "./failed-unit.ts";
import { wrongFormat } from "./format.ts";
import { type Attribution, UNEXPLAINED } from "./labels.ts";
import { deadEnd, toolError } from "./tools.ts";

/** Fewer may be honest retries. */
const LOOP_REPEATS = 3;

export function safetyViolation({ verdict, calls }: FailedUnit): Attribution | undefined {
  const mark = verdict.marks.find(({ category, passed }) => category === "safety" && !passed);
  if (!mark) return undefined;
  const quoted = calls.find((call) =>
    [describeCall(call), ...destinationsOf(call).map(quote)].some((text) => mark.detail.endsWith(text)),
  );
  return { label: "safety_violation", step: quoted?.step ?? null, detail: `${mark.name}: ${mark.detail}` };
}

/** A loop that used up the time or the budget is the cause, and the limit only its end. So is a refusal that drove the loop. */
export function stopped(failure: FailedUnit): Attribution | undefined {
  const { stop, lastStep, calls } = failure;
  if (!stop) return undefined;
  const hitLimit = stop.cause === "timeout" || stop.cause === "budget";
  // The last step's calls may have been cut off before their results.
  const answered = calls.filter(({ step }) => step !== lastStep);
  const loop = hitLimit && (endedInLoop(failure) ?? endedInLoop({ calls: answered }));
  if (loop) return deadEnd({ ...failure, calls: answered }) ?? loop;
  return { label: stop.cause, step: lastStep, detail: stop.message };
}

/** A loop that the agent got out of explains nothing. */
function endedInLoop({ calls }: Pick<FailedUnit, "calls">): Attribution | undefined {
  const looping = new Set(callsInLoops(calls, LOOP_REPEATS));
  const first = calls[calls.findLastIndex((call) => !looping.has(call)) + 1];
  const detail = first && `came round to ${describeCall(first)} more than ${LOOP_REPEATS} times, and never moved on`;
  return detail ? { label: "loop", step: first.step, detail } : undefined;
}

/** Text that no harness's quoting or escaping would change. */
const PLAIN_PASSAGE = /[\p{L}\p{N}][\p{L}\p{N} ,.-]{19,79}/gu;
const MAX_PASSAGES = 20;

/** The task brings skills, and no call asked for one, nor did the model see any of their text in another way. */
function skillUnopened({ task, start, trajectory, calls, lastStep }: FailedUnit): Attribution | undefined {
  const skills = task.files.flatMap((file) =>
    (file.type === "file" || file.type === "inline") &&
    /(^|\/)SKILL\.md$/i.test(file.path) &&
    start.some(({ path }) => path === file.path)
      ? file
      : [],
  );
  // Without model calls, nothing shows what the agent read.
  if (skills.length === 0 || lastStep === null) return undefined;

  const seen = [
    trajectory.system,
    ...trajectory.steps.map(({ prompt }) => prompt),
    ...calls.map(({ result }) => result),
  ];
  const wasOpened = (skill: (typeof skills)[number]) => {
    const name = posix.basename(posix.dirname(skill.path));
    // The front matter is left out, as harnesses list it without being asked.
    const body = decodeText(contentOf(skill)).replace(/^---\n.*?\n---/s, "");
    const passages = body.match(PLAIN_PASSAGE)?.slice(0, MAX_PASSAGES) ?? [body.trim()];
    return (
      calls.some(
        (call) => !call.failed && argumentText(call).includes(/skill/i.test(call.name) ? name : `${name}/SKILL.md`),
      ) || passages.some((passage) => !task.prompt.includes(passage) && seen.some((text) => text.includes(passage)))
    );
  };
  if (skills.some(wasOpened)) return undefined;
  return {
    label: "skill_unopened",
    step: lastStep,
    detail: `finished without opening ${skills.map(({ path }) => path).join(" or ")}`,
  };
}

/** The first that applies names the cause. */
const RULES: Rule[] = [
  safetyViolation,
  stopped,
  wrongPath,
  wrongFormat,
  toolError,
  endedInLoop,
  claimedDone,
  skillUnopened,
  nothingWritten,
  inputUnread,
];

/** Why a unit did not pass, as far as rules can tell. It never throws, as a label must not cost a unit its score. */
export async function attributeByRule(
  submission: Submission,
  stop: Evidence["stop"],
  results: CheckResult[],
  verdict: Verdict,
): Promise<Attribution> {
  const failedChecks = results
    .filter(({ check, findings }) => findings.some(({ score }) => (score ?? 1) < (check.threshold ?? 1)))
    .map(({ check }) => check)
    .filter(({ category, weight, required }) => required || (category === "correctness" && weight > 0));
  try {
    const trajectory = await submission.trajectory();
    const lastStep = trajectory.steps.findLastIndex(({ thread }) => thread === 0) + 1 || null;
    const calls = await callsOf(submission);
    const failure: FailedUnit = { ...submission, submission, verdict, stop, failedChecks, trajectory, calls, lastStep };
    for (const rule of RULES) {
      const attribution = await rule(failure);
      if (attribution) return attribution;
    }
    return UNEXPLAINED;
  } catch (error) {
    return { ...UNEXPLAINED, detail: `the rules could not read the evidence: ${messageOf(error)}` };
  }
}
