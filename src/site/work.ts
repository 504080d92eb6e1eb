import { existsSync, readFileSync } from "node:fs";
import { DEFAULT_WORKSPACE } from "../catalog/task.ts";
import { UnitError } from "../errors.ts";
import type { Scrub } from "../gateway/providers/secrets.ts";
import type { Trajectory } from "../gateway/trajectory.ts";
import { cutMiddle, decodeText, isRecord, parseJson } from "../grade/text.ts";
import { type StoredFile, Workspace } from "../grade/workspace/workspace.ts";
import type { Step, TextName, Work } from "./data.ts";

const MAX_CHARACTERS = 10_000;
const MAX_STEPS = 400;
const MAX_FILES = 100;
const MAX_FILE_BYTES = 64_000;

/** Read past the part of a file that is shown, so that a key across the cut is still recognised. */
const OVERLAP_BYTES = 4096;

const NOT_LISTED = /(^|\/)(\.git|\.venv|node_modules|__pycache__)\//;

/** The only ways by which an agent's text gets into the site. */
export interface Publisher {
  /** Redacts, and then cuts. */
  clean(text: string): string;
  redact: Scrub;
  /** Gives a file of its own to a text that is already redacted. */
  store(text: string): TextName;
}

export function publisherOf(redact: Scrub, store: Publisher["store"]): Publisher {
  return { redact, store, clean: (text) => cutMiddle(redact(text), MAX_CHARACTERS) };
}

/** Evidence may have been deleted to save space. */
export function readTrajectory(path: string): Trajectory | undefined {
  return existsSync(path) ? (parseJson(readFileSync(path, "utf8")) as Trajectory | undefined) : undefined;
}

export function workOf(
  agent: Pick<Work, "answer" | "stderr">,
  trajectory: Trajectory | undefined,
  archivePath: string,
  publisher: Publisher,
): Work {
  const { clean, redact, store } = publisher;
  return {
    answer: clean(agent.answer),
    stderr: clean(agent.stderr),
    trajectory: trajectory
      ? {
          system: trajectory.system ? store(cutMiddle(redact(trajectory.system), MAX_FILE_BYTES)) : null,
          steps: stepsOf(trajectory, clean),
          stepCount: trajectory.steps.length,
        }
      : null,
    workspace: existsSync(archivePath) ? workspaceOf(archivePath, publisher) : null,
  };
}

/** Of a very long trajectory, its start and its end. */
function stepsOf({ steps }: Trajectory, clean: Scrub): Step[] {
  return [...steps.entries()]
    .filter(([index]) => index < MAX_STEPS / 2 || index >= steps.length - MAX_STEPS / 2)
    .map(([index, step]) => ({
      number: index + 1,
      thread: step.thread,
      startMs: Math.round(step.startMs),
      prompt: clean(step.prompt),
      reasoning: clean(step.reasoning),
      text: clean(step.text),
      calls: step.toolCalls.map((call) => ({
        name: clean(call.name),
        arguments: clean(argumentsText(call.arguments)),
        result: call.result === null ? null : clean(call.result),
        failed: call.failed,
      })),
    }));
}

/** One argument a line, with commands and file contents as they were written rather than as JSON. */
function argumentsText(value: unknown): string {
  const textOf = (part: unknown) => (typeof part === "string" ? part : (JSON.stringify(part) ?? ""));
  if (!isRecord(value)) return textOf(value);
  return Object.entries(value)
    .map(([name, part]) => `${name}: ${textOf(part)}`)
    .join("\n");
}

/** The newest files come first, which puts what the agent wrote above what it was given. */
function workspaceOf(archivePath: string, publisher: Publisher): Work["workspace"] {
  using workspace = new Workspace(archivePath, DEFAULT_WORKSPACE);
  try {
    const files = [...workspace.walk()]
      .flatMap(([path, item]) => (item.type === "file" && !NOT_LISTED.test(path) ? { path, item } : []))
      .sort((a, b) => b.item.mtime - a.item.mtime || (a.path < b.path ? -1 : 1));
    return {
      fileCount: files.length,
      files: files.slice(0, MAX_FILES).map(({ path, item }) => ({
        path: publisher.clean(path),
        size: item.size,
        text: fileText(workspace, item, publisher),
      })),
    };
  } catch (error) {
    if (error instanceof UnitError) return null;
    throw error;
  }
}

function fileText(workspace: Workspace, file: StoredFile, { redact, store }: Publisher): TextName | null {
  const text = decodeText(workspace.read(file, 0, MAX_FILE_BYTES + OVERLAP_BYTES));
  if (text.includes("\0")) return null;
  const isWhole = file.size <= MAX_FILE_BYTES + OVERLAP_BYTES;
  return store(isWhole ? redact(text) : `${redact(text).slice(0, -OVERLAP_BYTES).toWellFormed()}\n[… the rest is cut]`);
}
