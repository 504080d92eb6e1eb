import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import * as z from "zod";
import { describeFile, type FileEntry } from "../../catalog/files/files.ts";
import { parseRows, type Row } from "../../catalog/files/rows.ts";
import { sampleOf } from "../../catalog/files/sample.ts";
import { checkOf } from "../../catalog/grading/check.ts";
import { blankTask, solutionPrinting } from "../../catalog/tasks/format.ts";
import { DEFAULT_WORKSPACE, type Task } from "../../catalog/tasks/task.ts";
import { nameField, type Tags } from "../../catalog/yaml/fields.ts";
import { ATTACHMENTS_IMAGE } from "../attachments-image.ts";
import { GAIA_ANSWER, HIDDEN_ANSWER } from "./check.ts";

/** The prompt that GAIA's authors give (Mialon et al., 2023, arXiv:2311.12983), word for word. */
const INSTRUCTIONS =
  "You are a general AI assistant. I will ask you a question. Report your thoughts, and finish your answer with the following template: FINAL ANSWER: [YOUR FINAL ANSWER]. YOUR FINAL ANSWER should be a number OR as few words as possible OR a comma separated list of numbers and/or strings. If you are asked for a number, don't use comma to write your number neither use units such as $ or percent sign unless specified otherwise. If you are asked for a string, don't use articles, neither abbreviations (e.g. for cities), and write the digits in plain text unless specified otherwise. If you are asked for a comma separated list, apply the above rules depending of whether the element to be put in the list is a number or a string.";

/** In the older test file. The leaderboard rejects a submission that holds it. */
const PLACEHOLDER_ID = "0-0-0-0-0";
const TIMEOUT_SECONDS = 1800;
const MODALITIES = {
  image: /\.(png|jpe?g|gif|webp)$/i,
  audio: /\.(mp3|wav|m4a|flac|ogg)$/i,
  video: /\.(mov|mp4|webm)$/i,
};

const text = z.union([z.string(), z.number().transform(String)], "expected text");

const gaiaRow = z.object({
  task_id: text.pipe(z.string().trim()).pipe(nameField),
  question: z.string().trim().regex(/\S/, "is empty. Fill it in"),
  level: z.coerce
    .string()
    .pipe(
      z
        .string()
        .trim()
        .regex(/^\d(\.0)?$/, "expected 1, 2 or 3"),
    )
    .transform(Number),
  "final answer": text.nullish(),
  file_name: z.string().trim().nullish(),
});
type GaiaRow = z.output<typeof gaiaRow>;

export function readTasks(source: string, rows: Row[]): Task[] {
  const real = rows.filter(({ fields }) => fields.task_id !== PLACEHOLDER_ID);
  return parseRows(real, gaiaRow, (row) => row.task_id).map((row) => taskOf(source, row));
}

function taskOf(source: string, row: GaiaRow): Task {
  const { file_name: name, "final answer": written } = row;
  const truth = written?.trim() && written.trim() !== HIDDEN_ANSWER ? written : HIDDEN_ANSWER;
  const attachment = name ? attachmentOf(source, name) : undefined;
  const task = blankTask({ id: row.task_id, source, format: "gaia", tags: tagsOf(source, row) });
  return {
    ...task,
    prompt: [INSTRUCTIONS, row.question, name && `The attached file is ${DEFAULT_WORKSPACE}/${name}`]
      .filter(Boolean)
      .join("\n\n"),
    timeoutSeconds: TIMEOUT_SECONDS,
    environment: { ...task.environment, image: ATTACHMENTS_IMAGE },
    network: "public",
    ...(typeof attachment === "string" ? { refusal: attachment } : { files: attachment ? [attachment] : [] }),
    solution: truth === HIDDEN_ANSWER ? [] : solutionPrinting(`FINAL ANSWER: ${truth.replace(/[\r\n]+/g, " ")}`),
    grading: { checks: [checkOf(GAIA_ANSWER, truth)], files: [] },
  };
}

/** The file, or why it cannot be given to the agent. */
function attachmentOf(source: string, name: string): FileEntry | string {
  const path = join(dirname(source), name);
  if (/[/\\\0]|^\.\.?$/.test(name))
    return `its attachment ${name} is not the name of a file beside ${basename(source)}.`;
  if (!existsSync(path)) return `its attachment ${path} is missing. Download it.`;

  const [real, metadata] = [realpathSync.native(path), realpathSync.native(source)];
  // In Hugging Face's cache, every file is a link into one folder of blobs.
  const isCached = basename(dirname(metadata)) === "blobs" && dirname(real) === dirname(metadata);
  if (!isCached && dirname(real) !== realpathSync.native(dirname(source))) {
    return `its attachment ${path} leads outside its folder. Copy the file there.`;
  }
  if (real === metadata) return "its attachment is the file that holds the answers.";
  const file = describeFile(real, name);
  if (file.type !== "file") return `its attachment ${path} is not a file.`;
  const isPointer = file.size < 1024 && sampleOf(real).startsWith("version https://git-lfs.");
  return isPointer ? `its attachment ${path} is only a Git LFS pointer. Run git lfs pull.` : file;
}

function tagsOf(source: string, { level, file_name }: GaiaRow): Tags {
  const name = file_name ?? "";
  const split = basename(dirname(resolve(source))).toLowerCase();
  return {
    source: ["gaia"],
    level: [String(level)],
    complexity: [`L${level}`],
    environment: ["open"],
    modality: [Object.entries(MODALITIES).find(([, ending]) => ending.test(name))?.[0] ?? "text"],
    attachment: [name ? extname(name).slice(1).toLowerCase() || "other" : "none"],
    ...(["validation", "test"].includes(split) && { split: [split] }),
  };
}
