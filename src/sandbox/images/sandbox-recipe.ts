import type Docker from "dockerode";
import type { Harness } from "../../catalog/harnesses/harness.ts";
import { downloadIn, privilegeIn } from "../../catalog/tasks/dockerfile.ts";
import type { TaskImage } from "../../catalog/tasks/task.ts";
import { digestOf } from "../../support/digest.ts";
import { messageOf, UnitError } from "../../support/errors.ts";
import { NetworkNeeded } from "./build-access.ts";
import { PLATFORMS } from "./pinned-packages.ts";
import { prefixRecipe } from "./prefix-recipes.ts";
import type { Author, BuildAccess, ExistingImage, Recipe } from "./recipe.ts";
import { defaultRecipe, guestRecipe, shippedTaskRecipe } from "./recipes.ts";
import { authorOf, taskRecipe } from "./task-recipe.ts";

const DEFAULT_BASE_IMAGE = "debian:bookworm-slim";

/** How the images that a recipe rests on are come by: a run pulls and builds them, and `matrix clean` only looks. */
export interface ImageFinder {
  named(name: string, remedy: string): Promise<Docker.ImageInspectInfo>;
  /** What the registry of `name` has for another platform, under the name `variant`. */
  variant(variant: string, name: string, platform: string): Promise<Docker.ImageInspectInfo>;
  built(recipe: Recipe): Promise<Docker.ImageInspectInfo>;
  accessOf(author: Author): Promise<BuildAccess>;
  /** The engine's own. */
  platform(): Promise<string>;
}

/** The images that make a sandbox. */
export interface SandboxParts {
  /** The task's own, which exists by now, or else the default one. */
  image: ExistingImage | Recipe;
  guest: Recipe;
  prefix?: Recipe;
  /** Stands for the images that the task's image is or starts from, whatever their names have come to mean. */
  origin: string;
}

export async function partsOf(
  task: TaskImage | undefined,
  harness: Harness | undefined,
  finder: ImageFinder,
): Promise<SandboxParts> {
  const [usual, found] = await Promise.all([baseImage(finder), task && taskImage(task, finder)]);
  const own = found?.image;
  if (own && !PLATFORMS.includes(own.platform)) {
    const remedy = `Sandboxes need Node.js 24, so use an image for ${PLATFORMS.join(" or ")}.`;
    throw new UnitError("image", `${own.name} is for ${own.platform}. ${remedy}`);
  }
  const base = own ? await baseImage(finder, own.platform) : usual;
  const ours = defaultRecipe(base);
  const origin = digestOf((found?.parents ?? [base]).map(({ content }) => content));
  return { image: own ?? ours, guest: guestRecipe(ours), prefix: harness && prefixRecipe(harness, ours), origin };
}

export function baseImageName(): string {
  return process.env.MATRIX_BASE_IMAGE || DEFAULT_BASE_IMAGE;
}

/** With `platform`, its like for that one, since what we mount on a task's image must be of the image's own platform. */
export async function baseImage(finder: ImageFinder, platform?: string): Promise<ExistingImage> {
  const remedy = "Set MATRIX_BASE_IMAGE to a Debian or Ubuntu image that this engine has or can pull.";
  const name = baseImageName();
  const base = existing(name, await finder.named(name, remedy));
  return variantOf(base, platform, finder).catch((error) => {
    const problem = `The task's image is for ${platform}, but ${name} is for ${base.platform}.`;
    throw new UnitError(
      "image",
      `${problem} Set MATRIX_BASE_IMAGE to a Debian or Ubuntu image for ${platform}.\n${messageOf(error)}`,
    );
  });
}

async function variantOf(
  image: ExistingImage,
  platform: string | undefined,
  finder: ImageFinder,
): Promise<ExistingImage> {
  if (platform === undefined || platform === image.platform) return image;
  const name = `matrix/variant:${digestOf([image.id, platform])}`;
  return { ...existing(name, await finder.variant(name, image.name, platform)), platform };
}

export function existing(name: string, details: Docker.ImageInspectInfo): ExistingImage {
  const { Id, Os, Architecture, RootFS, Config } = details;
  const settings = [Config?.Env, Config?.User, Config?.WorkingDir, Config?.Entrypoint, Config?.Cmd];
  return {
    name,
    id: Id,
    platform: `${Os}/${Architecture}`,
    content: digestOf([RootFS.Layers, settings.map((setting) => (setting?.length ? setting : null))]),
    details,
  };
}

export async function taskImage(task: TaskImage, finder: ImageFinder) {
  const named = async (name: string) => existing(name, await finder.named(name, "Check its name."));
  if ("name" in task) {
    const image = await named(task.name);
    return { image, parents: [image] };
  }
  // A Dockerfile may name an image that it never needs, so these count only if its build fails.
  const unpulled: string[] = [];
  const note = (error: unknown) => void unpulled.push(messageOf(error));
  const sources = {
    platform: await finder.platform(),
    base: (platform?: string) => baseImage(finder, platform),
    named: (name: string) => named(name).catch(note),
    variant: (image: ExistingImage, platform?: string) => variantOf(image, platform, finder).catch(note),
  };
  const recipe = task.isShipped
    ? shippedTaskRecipe(task.context, await baseImage(finder))
    : await taskRecipe(task, await finder.accessOf(authorOf(task)), sources);
  const given = Object.values(recipe.from).filter((parent) => "id" in parent);
  const parents = [...given, ...(recipe.startsFrom ?? []).map(withHarmlessTriggers)];
  const built = await finder.built(recipe).catch((error) => {
    if (unpulled.length === 0 || error instanceof NetworkNeeded) throw error;
    throw new UnitError("image", [...unpulled, messageOf(error)].join("\n"));
  });
  return { image: existing(recipe.name, built), parents };
}

/** An image's ONBUILD lines run in every build that starts from it. */
function withHarmlessTriggers(image: ExistingImage): ExistingImage {
  const trigger = image.details.Config?.OnBuild?.find((line) => privilegeIn(line) ?? downloadIn(line));
  if (trigger === undefined) return image;
  throw new UnitError("image", `${image.name} has ONBUILD ${trigger}, which no build is given. Use another image.`);
}
