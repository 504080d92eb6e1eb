import { posix } from "node:path";
import type { Judging } from "../../catalog/grading/judge.ts";
import type { Step, Trajectory } from "../../gateway/record/trajectory.ts";
import type { Submission } from "../checks/kind.ts";
import { cutMiddle, decodeText } from "../text.ts";
import { isBulk } from "../workspace/by-products.ts";
import { changesIn } from "../workspace/changes.ts";
import type { StoredFile, Workspace } from "../workspace/workspace.ts";

/** One piece of evidence: text, or an image as a data URL. */
export type Exhibit = { title: string } & ({ text: string } | { imageUrl: string });

export interface Room {
  characters: number;
  images: boolean;
}

const MAX_FILES = 100;
const MAX_IMAGES = 8;
const MAX_IMAGE_BYTES = 3.5 * 2 ** 20;
const MIN_STEP_LENGTH = 300;
const IMAGE_SIGNATURES = { png: /^\x89PNG\r\n/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };

/** What a judge is shown of the agent's work, and a sentence for everything that had to be cut. */
export async function gatherExhibits(judging: Judging, submission: Submission, room: Room) {
  const cuts: string[] = [];
  const files = fileExhibits(judging, submission, room, cuts);
  return fitExhibits(await submission.trajectory(), files, submission.answer, room, cuts);
}

/** Shares the room between the three, adding to `cuts`. */
export function fitExhibits(trajectory: Trajectory, files: Exhibit[], answer: string, room: Room, cuts: string[]) {
  const steps = describeSteps(trajectory);
  const texts = files.flatMap((file) => ("text" in file ? file.text : []));

  const lengths = [[answer], steps, texts].map((group) => group.map(({ length }) => length));
  const share = evenCap(lengths.map(sum), room.characters);
  const fit = (title: string, text: string, cap: number): Exhibit => {
    if (text.length > cap) cuts.push(`the middle of ${title} is cut`);
    return { title, text: cutMiddle(text, cap) };
  };
  const stepCap = Math.max(MIN_STEP_LENGTH, evenCap(lengths[1] ?? [], share));
  const fileCap = evenCap(lengths[2] ?? [], share);
  const longSteps = steps.filter((step) => step.length > stepCap).length;
  if (longSteps > 0) cuts.push(`the middles of ${longSteps} entries of the trajectory are cut`);
  const exhibits = [
    // The notes that mark each cut need room too.
    fit("the trajectory", steps.map((step) => cutMiddle(step, stepCap)).join("\n"), share * 1.2),
    ...files.map((file) => ("text" in file ? fit(file.title, file.text, fileCap) : file)),
    fit("the final answer", answer, share),
  ];
  return { exhibits, cuts };
}

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/** The largest cap under which the lengths fit the budget, so that short texts stay whole. */
function evenCap(lengths: number[], budget: number): number {
  let left = budget;
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const cap = Math.floor(left / (lengths.length - index));
    if (length > cap) return cap;
    left -= length;
  }
  return Infinity;
}

/** One JSON object a line, so that no text can pose as another speaker's. Reasoning is left out: few models reveal it. */
function describeSteps({ steps, taskToolCalls = [], connections = [] }: Trajectory): string[] {
  const firstStep = steps.find((step) => step.thread === 0);
  const entriesOf = (step: Step) => [
    ...(step.prompt && step.thread === 0 && step !== firstStep ? [{ user: step.prompt }] : []),
    ...(step.text && step.thread === 0 ? [{ agent: step.text }] : []),
    ...step.toolCalls.map(({ name, arguments: input, result, failed }) => ({ tool: name, input, result, failed })),
  ];
  const timed = [
    ...steps.flatMap((step, index) =>
      entriesOf(step).map((entry) => ({ step: index + 1, ...entry, startMs: step.startMs })),
    ),
    ...taskToolCalls.map(({ name, ...call }) => ({ task_tool: name, ...call })),
    ...connections.map(({ host, ...connection }) => ({ connection: host, ...connection })),
  ];
  return timed.sort((a, b) => a.startMs - b.startMs).map(({ startMs: _, ...entry }) => JSON.stringify(entry));
}

function fileExhibits(judging: Judging, { workspace, start }: Submission, room: Room, cuts: string[]) {
  const states = new Map<string, string>(judging.files.map((path) => [path, "unchanged"]));
  let byProducts = 0;
  for (const { path, how } of changesIn(workspace, start)) {
    if (isBulk(path) && !states.has(path)) byProducts++;
    else if (workspace.itemAt(path)?.type !== "directory") states.set(path, how);
  }
  if (byProducts > 0) cuts.push(`${byProducts} changes in folders such as .git and node_modules are not shown`);
  if (states.size > MAX_FILES) cuts.push(`${states.size - MAX_FILES} further changed files are not shown`);

  const rank = (path: string) => (judging.files.includes(path) ? 0 : posix.dirname(`/x/${path}`).split("/").length);
  const paths = [...states.keys()].sort((a, b) => rank(a) - rank(b) || (a < b ? -1 : 1)).slice(0, MAX_FILES);
  let imagesLeft = room.images ? MAX_IMAGES : 0;
  return paths.map((path): Exhibit => {
    const name = `the file ${JSON.stringify(cutMiddle(path, 200))}`;
    const file = workspace.find(path);
    if (file?.type !== "file") {
      const state = file ? "a folder" : states.get(path) === "deleted" ? "deleted" : "missing";
      return { title: `${name} (${state})`, text: "" };
    }
    const title = `${name} (${states.get(path)}, ${file.size} bytes)`;
    const head = workspace.read(file, 0, 8192);
    const [imageType] = Object.entries(IMAGE_SIGNATURES).find(([, mark]) => mark.test(head.toString("latin1"))) ?? [];
    if (imageType && file.size <= MAX_IMAGE_BYTES && imagesLeft-- > 0) {
      return { title, imageUrl: `data:image/${imageType};base64,${workspace.read(file).toString("base64")}` };
    }
    if (!imageType && !decodeText(head).includes("\0")) return { title, text: textOf(workspace, file, room) };
    cuts.push(`${name} is ${imageType ? "an image" : "binary"} and is not shown`);
    return { title, text: "" };
  });
}

/** Of a huge file, only as much of each end as could ever be shown. */
function textOf(workspace: Workspace, file: StoredFile, { characters }: Room): string {
  const end = characters * 4;
  if (file.size <= 2 * end) return decodeText(workspace.read(file));
  return decodeText(Buffer.concat([workspace.read(file, 0, end), workspace.read(file, file.size - end)]));
}
