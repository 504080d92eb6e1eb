import dockerignoreModule from "@balena/dockerignore";
import { type FileEntry, inlineFile } from "../../catalog/files/files.ts";
import { downloadIn, fetchIn, parentsOf } from "../../catalog/tasks/dockerfile.ts";
import type { BuildContext } from "../../catalog/tasks/task.ts";
import { UnitError } from "../../support/errors.ts";
import { NetworkNeeded } from "./build-access.ts";
import { CA_VARIABLES, caBundle, withoutLogins } from "./host-settings.ts";
import { PLATFORMS } from "./pinned-packages.ts";
import {
  type Author,
  type BuildAccess,
  buildFiles,
  type ExistingImage,
  type Recipe,
  recipe,
  textAt,
} from "./recipe.ts";

/** Its types describe an ES module, but it is the function itself. */
const dockerignore = dockerignoreModule as unknown as typeof dockerignoreModule.default;

/** A task's Dockerfile that declares this argument is given the image under the default one. */
const BASE_ARGUMENT = "MATRIX_BASE_IMAGE";
const FROM = /^([ \t]*FROM[ \t]+(?:--platform=(\S+?)(?:\/v8)?[ \t]+)?)(\S+)/gim;
const SUBJECT = "the task's image";

export function authorOf({ isShipped, isProjects }: BuildContext): Author {
  return isShipped ? "matrix" : isProjects ? "project" : "outside";
}

/** Refuses a Dockerfile whose text shows that it needs more of the network than it gets, whether or not it has been built. */
export function requireNetworkFor(image: BuildContext, { network, mayUseHost }: BuildAccess): void {
  const dockerfile = textAt(image.context, "Dockerfile") ?? "";
  const download = !mayUseHost && downloadIn(dockerfile);
  const fetcher = network === "none" && fetchIn(dockerfile);
  const use = download ? `has ADD ${withoutLogins(download)}` : fetcher && `runs ${fetcher}`;
  if (use) throw new NetworkNeeded(SUBJECT, authorOf(image), `Its Dockerfile ${use}.`);
}

/** Where a Dockerfile's parents come from. They are pulled for it, so that no login comes near its build. */
interface Sources {
  /** The engine's own. */
  platform: string;
  base(platform?: string): Promise<ExistingImage>;
  named(name: string): Promise<ExistingImage | undefined>;
  variant(image: ExistingImage, platform?: string): Promise<ExistingImage | undefined>;
}

export async function taskRecipe(image: BuildContext, access: BuildAccess, sources: Sources): Promise<Recipe> {
  requireNetworkFor(image, access);
  const { context } = image;
  const dockerfile = textAt(context, "Dockerfile");
  if (!dockerfile)
    throw new UnitError("image", "The task's Dockerfile is empty or a link. Make it a file with a FROM line.");
  const usual = dockerfile.includes(BASE_ARGUMENT) ? await sources.base() : undefined;
  const parents = parentsOf(dockerfile, usual && { [BASE_ARGUMENT]: usual.name }).filter(
    (name) => name !== usual?.name,
  );
  const found = (await Promise.all(parents.map(sources.named))).filter((parent) => parent !== undefined);
  // One stage or parent that is not for the engine's platform decides for the whole build.
  const asked = [...dockerfile.matchAll(FROM)].map(({ 2: flag }) => flag);
  const platform = [...asked, usual?.platform, ...found.map((parent) => parent.platform)].find(
    (each = "") => each !== sources.platform && PLATFORMS.includes(each),
  );
  const variants = new Map<string, ExistingImage>();
  for (const parent of found) variants.set(parent.name, (await sources.variant(parent, platform)) ?? parent);
  const startsFrom = [...variants.values()];
  const text = startingFrom(variants, platform, dockerfile);
  const base = usual && (await sources.base(platform));
  const bundle = caBundle();
  const certificates = bundle === undefined ? undefined : certificatesRecipe(bundle, platform);
  const isSealed = access.network === "none";
  const parts = {
    subject: SUBJECT,
    files: withoutIgnored(context),
    from: {
      ...(base && { [BASE_ARGUMENT]: base }),
      ...(certificates && { MATRIX_CERTIFICATES: certificates }),
    },
    startsFrom,
    platform,
    author: () => authorOf(image),
    isSealed,
    online: async () => [inlineFile("Dockerfile", certificates ? await trusting(certificates, text) : text)],
  };
  // A name of its own, or an image that was once built with the network would stand in for a missing grant.
  return recipe("task", parts, isSealed ? "sealed" : undefined);
}

/** The Dockerfile with the names of its parents' variants for `platform`. A stage that asks for another keeps its own. */
function startingFrom(variants: Map<string, ExistingImage>, platform: string | undefined, dockerfile: string): string {
  const nameOf = (name: string) => variants.get(name)?.name ?? name;
  return dockerfile
    .replace(FROM, (whole, start, flag = platform, name) =>
      [platform, "$TARGETPLATFORM"].includes(flag) ? start + nameOf(name) : whole,
    )
    .replace(/(?<=(?:--|--mount=|,)from=)[^\s,]+/g, nameOf);
}

/** The engine leaves .dockerignore to its clients. */
function withoutIgnored(context: readonly FileEntry[]): FileEntry[] {
  const patterns = dockerignore({ ignorecase: false }).add(textAt(context, ".dockerignore") ?? "");
  return context.filter(({ path }) => path === "Dockerfile" || !patterns.ignores(path));
}

/** An image of their own, because a Dockerfile that copies its whole context would keep them. */
function certificatesRecipe(bundle: string, platform?: string): Recipe {
  const files = [...buildFiles("certificates"), inlineFile("ca.pem", bundle)];
  return recipe("certificates", { subject: "the host's certificates", files, from: {}, platform }, platform);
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
