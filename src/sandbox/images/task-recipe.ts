import { type FileEntry, inlineFile } from "../../catalog/files.ts";
import { UnitError } from "../../errors.ts";
import { CA_VARIABLES, caBundle } from "./host-settings.ts";
import { buildFiles, type ExistingImage, type Recipe, recipe, textOf } from "./recipe.ts";

/** A task's Dockerfile that declares this argument is given the image under the default one. */
const BASE_ARGUMENT = "MATRIX_BASE_IMAGE";

export async function taskRecipe(context: readonly FileEntry[], base: () => Promise<ExistingImage>): Promise<Recipe> {
  const dockerfile = dockerfileOf(context);
  const bundle = caBundle();
  const certificates = bundle === undefined ? undefined : certificatesRecipe(bundle);
  return recipe("task", {
    subject: "the task's image",
    files: [...context],
    from: {
      ...(dockerfile.includes(BASE_ARGUMENT) && { [BASE_ARGUMENT]: await base() }),
      ...(certificates && { MATRIX_CERTIFICATES: certificates }),
    },
    online: async () => [
      inlineFile("Dockerfile", certificates ? await trusting(certificates, dockerfile) : dockerfile),
    ],
  });
}

function dockerfileOf(context: readonly FileEntry[]): string {
  const file = context.find(({ path }) => path === "Dockerfile");
  if (file?.type === "file" || file?.type === "inline") return textOf(file);
  throw new UnitError("image", "The task's image needs a Dockerfile that is a file, not a link or a folder.");
}

/** An image of their own, because a Dockerfile that copies its whole context would keep them. */
function certificatesRecipe(bundle: string): Recipe {
  const files = [...buildFiles("certificates"), inlineFile("ca.pem", bundle)];
  return recipe("certificates", { subject: "the host's certificates", files, from: {} });
}

/** Mounts the certificates for each RUN, and names them in build arguments. */
async function trusting(certificates: Recipe, dockerfile: string): Promise<string> {
  const { DockerfileParser } = await import("dockerfile-ast");
  const lines = dockerfile.split("\n");
  for (const instruction of DockerfileParser.parse(dockerfile).getInstructions()) {
    if (instruction.getKeyword() === "FROM") {
      const variables = CA_VARIABLES.map((name) => `\nARG ${name}=/dev/certificates/ca.pem`);
      lines[instruction.getRange().end.line] += variables.join("");
    }
    if (instruction.getKeyword() === "RUN") {
      const { line } = instruction.getInstructionRange().start;
      lines[line] =
        lines[line]?.replace(/run/i, `RUN --mount=from=${certificates.name},target=/dev/certificates`) ?? "";
    }
  }
  return lines.join("\n");
}
