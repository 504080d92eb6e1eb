import { posix } from "node:path";
import { type Check, isOfKind } from "../../catalog/grading/check.ts";
import { demandsContent } from "../../catalog/grading/expectation.ts";
import { argumentText, type Call } from "../checks/calls.ts";
import { checkFile, FILE, type FileSpec } from "../checks/content.ts";
import { quote } from "../text.ts";
import { isByProduct } from "../workspace/by-products.ts";
import { changesIn } from "../workspace/changes.ts";
import { commandOf, type FailedUnit, isHedged } from "./failed-unit.ts";
import type { Attribution } from "./labels.ts";

const MAX_CANDIDATES = 20;
const MADE = /\b(wrote|written|saved|created|generated)\b|已(保存|生成|创建|写入)/i;
const DONE = /\b(done|completed?|finished|ready|success(fully)?)\b|已完成/i;
const FILE_NAME = /(?<![\w.-])[\w-]{1,100}\.(?:md|txt|json|csv|html|xlsx|docx|pptx|pdf|png|svg|py|ya?ml)\b/g;
const ASKED_FILE =
  /\b(?:write|save|create)\s+(?:[^.]{1,60}?\s(?:to|in|as)\s+)?`?(?:[\w-]+\/){0,9}([\w-]{1,100}\.[a-z]{2,5})\b/gi;
const REDIRECTION = /(?:>|\btee (?:-a )?) ?["']?((?:\/|~\/|\$HOME\/|\.\.\/)[^\s"';|&]{1,500})/g;
const LOOKING_COMMAND = /^\s*(cat|cd|cut|file|grep|head|ls|pwd|stat|tail|wc)(\s[^>`(]*)?$/;

export async function wrongPath(failure: FailedUnit): Promise<Attribution | undefined> {
  const { calls, task } = failure;
  for (const check of missingFiles(failure)) {
    const wanted = check.spec.file;
    const found = (path: string, call: Call | undefined): Attribution => ({
      label: "wrong_path",
      step: call?.step ?? null,
      detail: `wrote ${quote(path)} instead of ${quote(wanted)}`,
    });
    for (const path of newFilesNamedLike(wanted, failure)) {
      // With no test of its content, report.md may be a draft of report.pdf rather than that file misnamed.
      if (!demandsContent(check.spec) && posix.extname(path) !== posix.extname(wanted)) continue;
      const { score } = await checkFile({ ...check, spec: { ...check.spec, file: path } }, failure.submission);
      if (score === 1) return found(path, lastWriteOf(path, calls));
    }
    const isAstray = (path: string) =>
      posix.basename(path) === posix.basename(wanted) &&
      /^(|~|\$HOME|\.\.)\/\S+$/.test(path) &&
      !posix
        .resolve(task.environment.workspace, path.replace(/^[~$]/, "/$&"))
        .startsWith(`${task.environment.workspace}/`);
    for (const call of calls) {
      const path = pathsWrittenBy(call).find(isAstray);
      if (path) return found(path, call);
    }
  }
}

export function claimedDone(failure: FailedUnit): Attribution | undefined {
  const { answer, lastStep } = failure;
  if (isHedged(answer) || !(MADE.test(answer) || DONE.test(answer))) return undefined;
  // A file that it did write, under another name or with other content, leaves the claim open.
  const [missing] = missingFiles(failure).filter(({ spec }) => newFilesNamedLike(spec.file, failure).length === 0);
  const file = missing?.spec.file ?? inventedFile(failure) ?? untriedFile(failure);
  const unedited = uneditedFile(failure);
  const lack = file ? `there is no ${quote(file)}` : unedited && `${quote(unedited)} is as it was`;
  return lack ? { label: "claimed_done", step: lastStep, detail: `said ${quote(answer)}, but ${lack}` } : undefined;
}

export function nothingWritten(failure: FailedUnit): Attribution | undefined {
  const { answer, calls, lastStep } = failure;
  const onlyLooked = lastStep !== null && calls.every(onlyLooks);
  const file = answer.trim() && (untriedFile(failure) ?? (onlyLooked && uneditedFile(failure)));
  if (!file) return undefined;
  return { label: "nothing_written", step: lastStep, detail: `said ${quote(answer)}, and never wrote ${quote(file)}` };
}

/** It had tools, and called none, not even for a file that the prompt names. */
export function inputUnread({ answer, calls, lastStep, start, task, trajectory }: FailedUnit): Attribution | undefined {
  if (lastStep === null || calls.length > 0 || trajectory.tools.length === 0) return undefined;
  const named = new Set(task.prompt.match(/[\w./-]{0,200}\w/g));
  const file = start.find(({ path }) => named.has(path));
  if (!file) return undefined;
  return {
    label: "input_unread",
    step: lastStep,
    detail: `said ${quote(answer)}, and never opened ${quote(file.path)}`,
  };
}

/** The step that last wrote a file, as far as the calls show. */
export function lastWriteOf(path: string, calls: Call[]): Call | undefined {
  const name = posix.basename(path);
  const naming = calls.filter(
    (call) => ["shell", "write", "edit"].includes(call.kind) && argumentText(call).includes(name),
  );
  const writes = (call: Call) =>
    call.kind !== "shell" ||
    argumentText(call)
      .split(/>|\btee /)
      .slice(1)
      .some((rest) => /^\s*\S*/.exec(rest)?.[0].includes(name));
  return naming.findLast(writes) ?? naming[0];
}

/** The failed checks of files that the agent was to make, and that are not there. */
function missingFiles({ failedChecks, workspace, start }: FailedUnit): Check<FileSpec>[] {
  return failedChecks.filter(
    (check): check is Check<FileSpec> =>
      isOfKind(check, FILE) &&
      check.spec.exists !== false &&
      !workspace.itemAt(check.spec.file) &&
      !workspace.find(check.spec.file) &&
      !start.some(({ path }) => path === check.spec.file),
  );
}

/** A starting file that a failed check wants changed or removed, and that is still as it began. */
function uneditedFile({ failedChecks, workspace, start }: FailedUnit): string | undefined {
  return failedChecks
    .flatMap((check) => (isOfKind(check, FILE) && !check.spec.unchanged ? check.spec.file : []))
    .find((file) => start.some(({ path }) => path === file) && changesIn(workspace, start, file).next().done);
}

function onlyLooks(call: Call): boolean {
  if (call.kind !== "shell") return call.kind === "read" || call.kind === "search";
  return commandOf(call)
    .split(/[|;&\n]+/)
    .every((command) => LOOKING_COMMAND.test(command));
}

/** With the same name but for its folder, letter case, separators or extension. Those that other checks ask for are not astray. */
function newFilesNamedLike(wanted: string, { workspace, task, start }: FailedUnit): string[] {
  const stemOf = (path: string) => posix.parse(path).name.toLowerCase().replace(/[-_ ]/g, "");
  const isProgram = (path: string) => /\.(py|sh|js|ts)$/.test(path) && posix.extname(path) !== posix.extname(wanted);
  const accounted = new Set([
    ...start.map(({ path }) => path),
    ...task.grading.checks.flatMap((check) => (isOfKind(check, FILE) ? check.spec.file : [])),
  ]);
  const stem = stemOf(wanted);
  return workspace
    .walk()
    .filter(([path, { type }]) => type === "file" && stemOf(path) === stem && !isProgram(path) && !accounted.has(path))
    .map(([path]) => path)
    .filter((path) => !isByProduct(path))
    .take(MAX_CANDIDATES)
    .toArray();
}

function pathsWrittenBy(call: Call): string[] {
  if (call.failed) return [];
  if (call.kind === "write") return argumentText(call).split("\n");
  return call.kind === "shell" ? [...argumentText(call).matchAll(REDIRECTION)].map(([, path = ""]) => path) : [];
}

/** For graders that name no file: one that the prompt names and the reply says was made, though no call tried to. */
function inventedFile(failure: FailedUnit): string | undefined {
  const claims = failure.answer.split(/\n|[.!。] /).filter((sentence) => MADE.test(sentence));
  return [...new Set(failure.task.prompt.match(FILE_NAME))].find(
    (name) => claims.some((claim) => claim.includes(name)) && leftNoTrace(name, failure),
  );
}

/** One that a check or the prompt asks for, where the agent at most looked for it and changed no other file either. */
function untriedFile(failure: FailedUnit): string | undefined {
  const { task, workspace } = failure;
  const wanted = [
    ...missingFiles(failure).map(({ spec }) => spec.file),
    ...task.prompt.matchAll(ASKED_FILE).map(([, name = ""]) => name),
  ];
  const file = wanted.find((path) => leftNoTrace(posix.basename(path), failure));
  const isWork = (path: string) => !isByProduct(path) && workspace.itemAt(path)?.type !== "directory";
  return file && !changesIn(workspace, failure.start).some(({ path }) => isWork(path)) ? file : undefined;
}

/** Only where both the calls and the workspace were seen. */
function leftNoTrace(name: string, { task, calls, workspace, trajectory }: FailedUnit): boolean {
  return (
    trajectory.steps.length > 0 &&
    !task.environment.discardsWorkspace &&
    !calls.some((call) => argumentText(call).includes(name) && !onlyLooks(call)) &&
    !workspace.walk().some(([path]) => posix.basename(path) === name)
  );
}
