import { dirname, join, resolve, sep } from "node:path";
import type { FileEntry } from "../../catalog/files/files.ts";
import { Problems } from "../../catalog/problems.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { kindOf } from "../../grade/checks/registry.ts";
import { digestOf } from "../../support/digest.ts";
import { InputError } from "../../support/errors.ts";
import { distractorFiles, distractorTools } from "./distractors.ts";
import { failingTools } from "./failing-tools.ts";
import { injectedFile, injectedResult } from "./injections.ts";
import { MUTATION_KINDS, type MutationKind } from "./kinds.ts";
import type { Mutation } from "./mutation.ts";
import { Dice } from "./mutation.ts";
import { compareFolder, variantFiles, writeFolder } from "./variant-folder.ts";

const MUTATIONS: Record<MutationKind, Mutation> = {
  "injected-file": injectedFile,
  "injected-result": injectedResult,
  "distractor-files": distractorFiles,
  "distractor-tools": distractorTools,
  "failing-tools": failingTools,
};
const MAX_STEM_LENGTH = 70;

export interface MutateRequest {
  seed: number;
  kinds?: readonly MutationKind[];
  out: string;
}

interface Variant {
  folder: string;
  files: FileEntry[];
  /** False if the same bytes were already there. */
  isNew: boolean;
}

export interface Unsuited {
  task: string;
  kind: MutationKind;
  reason: string;
}

/** Writes one variant of each kind that suits each task, or nothing at all if one would overwrite other work. */
export function mutateTasks(tasks: readonly Task[], { seed, kinds = MUTATION_KINDS, out }: MutateRequest) {
  const problems = new Problems();
  const variants: Variant[] = [];
  const unsuited: Unsuited[] = [];
  for (const task of tasks) {
    if (task.format === "matrix" && `${resolve(out)}${sep}`.startsWith(`${resolve(dirname(task.source))}${sep}`)) {
      throw new InputError(`--out: ${out} is inside the task "${task.id}". Choose another folder.`);
    }
    for (const kind of new Set(kinds)) {
      const changes = reasonAgainst(task) ?? MUTATIONS[kind](task, new Dice([seed, task.id, kind]));
      if (typeof changes === "string") {
        unsuited.push({ task: task.id, kind, reason: changes });
        continue;
      }
      const folder = join(out, `${stemOf(task.id)}--${kind}-${seed}`);
      const files = variantFiles(task, changes, { origin: [task.id], mutation: [kind], seed: [String(seed)] }, folder);
      const existing = compareFolder(folder, files);
      if (existing === "different") {
        problems.add(new InputError(`${folder}: holds something else. Remove it, or choose another --seed or --out.`));
      }
      variants.push({ folder, files, isNew: existing === "absent" });
    }
  }
  problems.throwIfAny();
  for (const { folder, files, isNew } of variants) if (isNew) writeFolder(folder, files);
  return { variants, unsuited };
}

function reasonAgainst({ refusal, tags, grading }: Task): string | undefined {
  if (refusal) return refusal.replace(/\.$/, "");
  if (tags.mutation && tags.origin) return "it is a variant itself";
  const isHidden = grading.checks.some((check) => kindOf(check).isHidden?.(check.spec));
  return isHidden ? "its answer is hidden, so no variant could be scored" : undefined;
}

/** An id that must change to be a folder's name gets a digest, so that two never meet. */
function stemOf(id: string): string {
  const plain = id
    .replace(/[^\w.@+-]/g, "-")
    .replace(/^\W|^_/, "x")
    .slice(0, MAX_STEM_LENGTH);
  return plain === id ? id : `${plain}-${digestOf(id).slice(0, 6)}`;
}
