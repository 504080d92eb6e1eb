import type Docker from "dockerode";
import type { Harness } from "../../catalog/harnesses/harness.ts";
import { downloadIn, privilegeIn } from "../../catalog/tasks/dockerfile.ts";
import type { TaskImage } from "../../catalog/tasks/task.ts";
import { digestOf } from "../../support/digest.ts";
import { UnitError } from "../../support/errors.ts";
import { prefixRecipe } from "./prefix-recipes.ts";
import type { Author, BuildAccess, ExistingImage, Recipe } from "./recipe.ts";
import { defaultRecipe, layeredRecipe, sandboxRecipe, shippedTaskRecipe } from "./recipes.ts";
import { authorOf, taskRecipe } from "./task-recipe.ts";

const DEFAULT_BASE_IMAGE = "debian:bookworm-slim";

/** How the images that a recipe rests on are come by: a run pulls and builds them, and `matrix clean` only looks. */
export interface ImageFinder {
  named(name: string, remedy: string): Promise<Docker.ImageInspectInfo>;
  built(recipe: Recipe): Promise<Docker.ImageInspectInfo>;
  accessOf(author: Author): Promise<BuildAccess>;
}

export interface SandboxRecipe {
  recipe: Recipe;
  /** Stands for the images that the task's image is or starts from, whatever their names have come to mean. */
  origin: string;
}

export async function recipeFor(
  task: TaskImage | undefined,
  harness: Harness | undefined,
  finder: ImageFinder,
): Promise<SandboxRecipe> {
  const [base, found] = await Promise.all([baseImage(finder), task && taskImage(task, finder)]);
  const own = found?.image;
  if (own && own.platform !== base.platform) {
    const remedy = `Use an image for ${base.platform}, or set MATRIX_BASE_IMAGE to one for ${own.platform}.`;
    throw new UnitError(
      "image",
      `${own.name} is for ${own.platform}, but ${base.name} is for ${base.platform}. ${remedy}`,
    );
  }
  const ours = harness ? prefixRecipe(harness, defaultRecipe(base)) : defaultRecipe(base);
  const origin = digestOf((found?.parents ?? [base]).map(({ content }) => content));
  return { recipe: sandboxRecipe(own ? layeredRecipe(own, ours) : ours), origin };
}

export function baseImage(finder: ImageFinder): Promise<ExistingImage> {
  const remedy = "Set MATRIX_BASE_IMAGE to a Debian or Ubuntu image that this engine has or can pull.";
  return namedImage(process.env.MATRIX_BASE_IMAGE || DEFAULT_BASE_IMAGE, remedy, finder);
}

export function existing(
  name: string,
  { Id, Os, Architecture, RootFS, Config }: Docker.ImageInspectInfo,
): ExistingImage {
  const settings = [Config?.Env, Config?.User, Config?.WorkingDir, Config?.Entrypoint, Config?.Cmd];
  return {
    name,
    id: Id,
    platform: `${Os}/${Architecture}`,
    content: digestOf([RootFS.Layers, settings.map((setting) => (setting?.length ? setting : null))]),
    triggers: Config?.OnBuild ?? [],
  };
}

export async function taskImage(task: TaskImage, finder: ImageFinder) {
  const named = (name: string) =>
    namedImage(name, "Check its name or, if it needs a login, pull it with docker.", finder);
  if ("name" in task) {
    const image = withHarmlessTriggers(await named(task.name));
    return { image, parents: [image] };
  }
  const recipe = task.isShipped
    ? shippedTaskRecipe(task.context, await baseImage(finder))
    : await taskRecipe(task, await finder.accessOf(authorOf(task)), () => baseImage(finder), named);
  const given = Object.values(recipe.from).filter((parent) => "id" in parent);
  const parents = [...given, ...(recipe.startsFrom ?? []).map(withHarmlessTriggers)];
  return { image: withHarmlessTriggers(existing(recipe.name, await finder.built(recipe))), parents };
}

async function namedImage(name: string, remedy: string, finder: ImageFinder): Promise<ExistingImage> {
  return existing(name, await finder.named(name, remedy));
}

/** An image's ONBUILD lines run in every build that starts from it, ours too. */
function withHarmlessTriggers(image: ExistingImage): ExistingImage {
  const trigger = image.triggers.find((line) => privilegeIn(line) ?? downloadIn(line));
  if (trigger === undefined) return image;
  throw new UnitError("image", `${image.name} has ONBUILD ${trigger}, which no build is given. Use another image.`);
}
