import { contentOf } from "../../catalog/files/files.ts";
import type { Check } from "../../catalog/grading/check.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { stepsOf } from "../../catalog/tasks/task.ts";
import { expectationOf } from "../../grade/checks/content.ts";
import { decodeText, quote } from "../../grade/text.ts";
import type { StoredFile, Workspace } from "../../grade/workspace/workspace.ts";
import { digestOfBytes } from "../../support/digest.ts";

/** A longer text that holds an answer is a document to search, which is a fair task. */
export const MAX_NOTE_BYTES = 500;
const MAX_COPY_BYTES = 2 ** 24;
/** Shorter values turn up by chance. */
const MIN_VALUE_LENGTH = 3;

/** What the solution did. */
export interface Solved {
  workspace: Workspace;
  answer: string;
}

/** What an agent must work out for itself, and so must not find lying about. */
export class Secrets {
  /** The sizes of secret files, so that no other large file need be read. */
  readonly sizes = new Set<number>();
  /** The files that the solution writes. */
  readonly outputs: string[] = [];
  readonly #copies = new Map<string, string>();
  /** Each list gives the answer away only if all of it is there. */
  readonly #values: string[][] = [];
  readonly #prompt: string;

  constructor(task: Task, start: Workspace, solved?: Solved) {
    this.#prompt = promptsOf(task);
    for (const check of task.grading.checks) this.#addValues(expectedBy(check));
    for (const { path, content } of solutionFilesOf(task)) this.#addCopy(content, `the solution's ${path}`);
    if (!solved) return;
    this.#addResult(Buffer.from(solved.answer), "the solution's answer");
    for (const [path, file] of filesIn(solved.workspace)) {
      if (file.size > MAX_COPY_BYTES || holds(start, path, solved.workspace.read(file))) continue;
      this.outputs.push(path);
      this.#addResult(solved.workspace.read(file), `what the solution writes to ${path}`);
    }
  }

  mayBeIn(size: number): boolean {
    return size <= MAX_NOTE_BYTES || this.sizes.has(size);
  }

  /** What this content gives away, as the end of a sentence. */
  foundIn(content: Buffer): string | undefined {
    const text = decodeText(content).trim();
    const copy = this.#copies.get(keyOf(content));
    if (copy) return `is the same as ${copy}`;
    const values = content.length <= MAX_NOTE_BYTES && this.#values.find((list) => list.every((v) => states(text, v)));
    return values ? `holds the expected ${values.map(quote).join(", ")}` : undefined;
  }

  #addResult(content: Buffer, description: string): void {
    this.#addCopy(content, description);
    if (content.length <= MAX_NOTE_BYTES) this.#addValues([decodeText(content).trim()]);
  }

  #addCopy(content: Buffer, description: string): void {
    if (content.length <= MAX_NOTE_BYTES && decodeText(content).trim().length < MIN_VALUE_LENGTH) return;
    this.#copies.set(keyOf(content), description);
    this.sizes.add(content.length);
  }

  #addValues(values: string[]): void {
    const isSecret = (value: string) => value.length >= MIN_VALUE_LENGTH && !states(this.#prompt, value);
    if (values.some(isSecret)) this.#values.push(values);
  }
}

/** The regular files outside git's own folders. */
export function* filesIn(workspace: Workspace): Generator<[path: string, file: StoredFile]> {
  for (const [path, item] of workspace.walk()) {
    if (item.type === "file" && !/(^|\/)\.git\//.test(path)) yield [path, item];
  }
}

export function holds(workspace: Workspace, path: string, content: Buffer): boolean {
  const file = workspace.itemAt(path);
  return file?.type === "file" && file.size === content.length && workspace.read(file).equals(content);
}

export function promptsOf(task: Task): string {
  return stepsOf(task)
    .map(({ prompt }) => prompt)
    .join("\n");
}

export function solutionFilesOf(task: Task): { path: string; content: Buffer }[] {
  return stepsOf(task)
    .flatMap(({ solution }) => solution)
    .flatMap((file) =>
      file.type === "file" || file.type === "inline" ? { path: file.path, content: contentOf(file) } : [],
    );
}

/** Whether the text has the value as a whole word or number. */
export function states(text: string, value: string): boolean {
  return text.includes(value) && new RegExp(`(?<![\\w-]|\\d[.,])${RegExp.escape(value)}(?![\\w-]|[.,]\\d)`).test(text);
}

function expectedBy(check: Check): string[] {
  const { equals, contains = [] } = expectationOf(check) ?? {};
  return [equals, ...contains].filter((value) => typeof value === "string" || typeof value === "number").map(String);
}

/** A short text is the same whatever space surrounds it. */
function keyOf(content: Buffer): string {
  return digestOfBytes(content.length <= MAX_NOTE_BYTES ? decodeText(content).trim() : content);
}
