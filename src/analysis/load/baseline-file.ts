import { existsSync, readdirSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as z from "zod";
import { DATA_LIMIT, readText } from "../../catalog/files/text-file.ts";
import { RunFolder } from "../../results/run-folder.ts";
import { replaceFile } from "../../support/atomic-file.ts";
import { InputError, messageOf } from "../../support/errors.ts";
import { excessOfJson } from "../../support/json-limits.ts";
import { didYouMean } from "../../support/suggest.ts";
import type { Baseline } from "../compare/compare.ts";
import { byKind, KINDS, STATUSES } from "../dataset.ts";
import { loadRun } from "./load-units.ts";

const FORMAT = 1;
const FOLDER = "baselines";
const NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.@+-]{0,119}$/u;

const entry = z.object({
  name: z.string(),
  digest: z.string(),
  tags: z.record(z.string(), z.array(z.string())),
  scripted: z.boolean().optional(),
});

const baselineFile = z.object({
  format: z.literal(FORMAT),
  run: z.string(),
  versions: z.record(z.string(), z.record(z.string(), z.string())),
  entries: z.object(byKind(() => z.array(entry))),
  units: z.array(
    z.object({
      ...byKind(() => z.string()),
      repeat: z.int().positive(),
      status: z.enum(STATUSES),
      cause: z.string().nullable(),
      restarted: z.boolean().optional(),
      values: z.object({ score: z.number().min(0).max(1).optional() }).catchall(z.number()),
    }),
  ),
});

/** Scores, tags and digests only: no prompt, answer or trajectory. Returns the file's path. */
export async function saveBaseline(project: string, name: string, { units, ...rest }: Baseline): Promise<string> {
  if (!NAME.test(name)) {
    throw new InputError(`"${name}" cannot name a baseline. Use letters, digits and _ . @ + -, such as main.`);
  }
  // One unit to a line and in a fixed order, so that a diff shows which results changed.
  const lines = units.map((unit) => `    ${JSON.stringify(unit)}`).sort();
  const head = JSON.stringify({ format: FORMAT, ...rest }, null, 2).replace(/\n}$/, ",");
  const path = pathOf(project, name);
  await mkdir(dirname(path), { recursive: true });
  await replaceFile(path, (temporary) => writeFile(temporary, `${head}\n  "units": [\n${lines.join(",\n")}\n  ]\n}\n`));
  return path;
}

/** A saved baseline, by its name or its path, or else a run. */
export async function loadBaseline(project: string, resultsPath: string, name: string) {
  const path = name.endsWith(".json") && existsSync(name) ? name : pathOf(project, name);
  if (existsSync(path)) return { baseline: readBaseline(path), path };
  const runs = RunFolder.list(resultsPath).map(({ run }) => run);
  if (runs.includes(name)) return { baseline: await loadRun(resultsPath, name), path: undefined };

  const files = existsSync(join(project, FOLDER)) ? readdirSync(join(project, FOLDER)) : [];
  const known = [...files.filter((file) => file.endsWith(".json")).map((file) => file.slice(0, -5)), ...runs];
  const remedies = [
    known.length > 0 && didYouMean(name, known),
    files.length === 0 &&
      NAME.test(name) &&
      `To make it, run "matrix baseline ${name}" after a good run, and commit ${path}.`,
  ];
  throw new InputError([`No baseline or run is named "${name}".`, ...remedies].filter(Boolean).join(" "));
}

function readBaseline(path: string): Baseline {
  const text = readText(path, DATA_LIMIT);
  try {
    const excess = excessOfJson(text);
    if (excess) throw new Error(`it ${excess}`);
    const baseline = baselineFile.parse(JSON.parse(text));
    for (const kind of KINDS) {
      const names = new Set(baseline.entries[kind].map(({ name }) => name));
      const stray = baseline.units.find((unit) => !names.has(unit[kind]));
      if (stray) throw new Error(`the ${kind} "${stray[kind]}" is not among its entries`);
    }
    return baseline as Baseline;
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const reason = issue ? `${issue.path.join(".")}: ${issue.message}` : messageOf(error);
    throw new InputError(`${path}: is not a baseline (${reason}). Save it again with "matrix baseline".`);
  }
}

function pathOf(project: string, name: string): string {
  return join(project, FOLDER, `${name}.json`);
}
