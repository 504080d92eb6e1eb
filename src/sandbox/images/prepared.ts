import { readFileSync } from "node:fs";
import * as z from "zod";
import { digestOfFiles } from "../../catalog/files/files.ts";
import type { Harness } from "../../catalog/harnesses/harness.ts";
import type { TaskImage } from "../../catalog/tasks/task.ts";
import { digestOf } from "../../support/digest.ts";
import { InputError, messageOf, UnitError } from "../../support/errors.ts";
import { remembered } from "../../support/remembered.ts";
import { MATRIX_VERSION } from "../../support/version.ts";
import type { ImageSource, SandboxImage } from "../sandbox.ts";
import { prefixRecipe } from "./prefix-recipes.ts";
import { guestRecipe } from "./recipes.ts";

const words = z.array(z.string()).optional();
const reference = z.object({ name: z.string(), id: z.string() });
const image = reference.extend({
  guest: reference,
  prefix: reference.optional(),
  platform: z.string(),
  origin: z.string().optional(),
  env: z.record(z.string(), z.string()),
  user: z.string().optional(),
  workdir: z.string().optional(),
  entrypoint: words,
  command: words,
});
const preparedFile = z.object({ images: z.record(z.string(), image) });

/** What `matrix images` writes: each image by the key of what it was made for. */
export interface PreparedImages {
  images: Record<string, SandboxImage>;
}

const NO_BASE = { name: "", subject: "", files: [], from: {} };

/**
 * Gives the function that keys an image by its definitions alone. Its tag will not do, as that also depends on the images
 * under it, which only an engine knows.
 */
export function imageKeys(): (task: TaskImage | undefined, harness?: Harness) => string {
  const keys = new Map<TaskImage | Harness | undefined, string>();
  return (task, harness) => {
    const installed = harness?.install && harness;
    return digestOf([
      MATRIX_VERSION,
      task ? remembered(keys, task, () => ("name" in task ? task.name : digestOfFiles(task.context))) : null,
      remembered(keys, installed, () =>
        digestOf([guestRecipe(NO_BASE).name, installed ? prefixRecipe(installed, NO_BASE).name : null]),
      ),
    ]);
  };
}

/** Images that were built elsewhere, for a coordinator that has no engine. */
export function readPreparedImages(path: string): ImageSource {
  const { images } = parse(path);
  const keyOf = imageKeys();
  return {
    async sandboxImage(task, harness) {
      const found = images[keyOf(task, harness)];
      if (found) return found;
      const subject = `${task ? "this task" : "the default environment"}${harness?.install ? ` with ${harness.name}` : ""}`;
      throw new UnitError(
        "image",
        `${path} has no image for ${subject}. Write it again with \`matrix images\`, from the same tasks, harnesses and version of matrix.`,
      );
    },
  };
}

function parse(path: string): PreparedImages {
  try {
    // Decoding drops a BOM.
    return preparedFile.parse(JSON.parse(new TextDecoder().decode(readFileSync(path))));
  } catch (error) {
    const problem = error instanceof z.ZodError ? "it does not list images" : messageOf(error);
    throw new InputError(`--prepared-images: ${path}: ${problem}. Write it with \`matrix images --out ${path}\`.`);
  }
}
