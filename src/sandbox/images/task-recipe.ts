import dockerignoreModule from "@balena/dockerignore";
import { downloadIn, parentsOf } from "../../catalog/dockerfile.ts";
import { type FileEntry, inlineFile } from "../../catalog/files.ts";
import { UnitError } from "../../errors.ts";
import { TRUST_REMEDY } from "./build-access.ts";
import { CA_VARIABLES, caBundle } from "./host-settings.ts";
import { buildFiles, type ExistingImage, type Recipe, recipe, textAt } from "./recipe.ts";

/** Its types describe an ES module, but it is the function itself. */
const dockerignore = dockerignoreModule as unknown as typeof dockerignoreModule.default;

/** A task's Dockerfile that declares this argument is given the image under the default one. */
const BASE_ARGUMENT = "MATRIX_BASE_IMAGE";

export async function taskRecipe(
  context: readonly FileEntry[],
  findBase: () => Promise<ExistingImage>,
  find: (name: string) => Promise<ExistingImage>,
): Promise<Recipe> {
  const dockerfile = textAt(context, "Dockerfile");
  if (!dockerfile)
    throw new UnitError("image", "The task's Dockerfile is empty or a link. Make it a file with a FROM line.");
  const bundle = caBundle();
  const certificates = bundle === undefined ? undefined : certificatesRecipe(bundle);
  const base = dockerfile.includes(BASE_ARGUMENT) ? await findBase() : undefined;
  const parents = parentsOf(dockerfile, base && { [BASE_ARGUMENT]: base.name }).filter((name) => name !== base?.name);
  // The build itself says so if one that cannot be had is needed.
  const startsFrom = (await Promise.all(parents.map((name) => find(name).catch(() => [])))).flat();
  return recipe("task", {
    subject: "the task's image",
    files: withoutIgnored(context),
    from: {
      ...(base && { [BASE_ARGUMENT]: base }),
      ...(certificates && { MATRIX_CERTIFICATES: certificates }),
    },
    startsFrom,
    isForeign: () => true,
    async online({ isTrusted }) {
      const download = isTrusted ? undefined : downloadIn(dockerfile);
      if (download) {
        const problem = `The task's Dockerfile has ADD ${download}, which the engine would fetch over the host's network.`;
        throw new UnitError("image", `${problem} ${TRUST_REMEDY}`);
      }
      return [inlineFile("Dockerfile", certificates ? await trusting(certificates, dockerfile) : dockerfile)];
    },
  });
}

/** The engine leaves .dockerignore to its clients. */
function withoutIgnored(context: readonly FileEntry[]): FileEntry[] {
  const patterns = dockerignore({ ignorecase: false }).add(textAt(context, ".dockerignore") ?? "");
  return context.filter(({ path }) => path === "Dockerfile" || !patterns.ignores(path));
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
