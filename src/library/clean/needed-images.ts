import { join } from "node:path";
import type Docker from "dockerode";
import { ATTACHMENTS_IMAGE } from "../../benchmarks/attachments-image.ts";
import { findFolder, isFolder } from "../../catalog/files/definition-file.ts";
import { loadHarnesses } from "../../catalog/harnesses/find-harnesses.ts";
import type { Harness } from "../../catalog/harnesses/harness.ts";
import { imagesOf } from "../../catalog/tasks/dockerfile.ts";
import { findTasks } from "../../catalog/tasks/find-tasks.ts";
import { cachedPathOf } from "../../catalog/tasks/git-tasks.ts";
import type { Task, TaskImage } from "../../catalog/tasks/task.ts";
import { RESULTS_FOLDER, RunFolder } from "../../results/run-folder.ts";
import { nativePlatformOf } from "../../sandbox/docker/engine.ts";
import { OFFLINE } from "../../sandbox/images/build-access.ts";
import { inspectImage } from "../../sandbox/images/engine.ts";
import { checkLocks } from "../../sandbox/images/locks.ts";
import { type BuildAccess, lineageOf, type Recipe } from "../../sandbox/images/recipe.ts";
import { type ImageFinder, partsOf } from "../../sandbox/images/sandbox-recipe.ts";
import { UnitError } from "../../support/errors.ts";
import { assetPath } from "../../support/paths.ts";

/** The names and ids of the images that a run in this project could use as it is defined today. Nothing is pulled or built. */
export async function neededImages(docker: Docker, project: string): Promise<Set<string>> {
  const harnesses = [...loadHarnesses(project, ["*"]), ...loadHarnesses(assetPath(), ["*"])].filter(canBeBuilt);
  const tasks = await tasksOf(project);
  const images = new Set<TaskImage | undefined>([undefined, ATTACHMENTS_IMAGE, ...tasks.flatMap(imagesOf)]);

  const names = new Set<string>();
  const keep = (recipe: Recipe) => {
    for (const name of lineageOf(recipe)) names.add(name);
  };
  const seen = new Map<string, Docker.ImageInspectInfo | undefined>();
  const named = async (name: string) => {
    names.add(name);
    if (!seen.has(name)) seen.set(name, await inspectImage(docker, name));
    const image = seen.get(name);
    if (!image) throw new UnitError("image", `${name} is absent`);
    names.add(image.Id);
    return image;
  };
  const platform = await nativePlatformOf(docker);
  const finderWith = (access: BuildAccess): ImageFinder => ({
    named,
    variant: named,
    accessOf: async () => access,
    platform: async () => platform,
    built(recipe) {
      keep(recipe);
      return named(recipe.name);
    },
  });
  // A Dockerfile gives one image with the network and another without it.
  const finders = [OFFLINE, { network: "default", isTrusted: true, mayUseHost: true } as const].map(finderWith);

  for (const [image, finder] of [...images].flatMap((image) => finders.map((finder) => [image, finder] as const))) {
    try {
      for (const harness of [undefined, ...harnesses]) {
        const { guest, prefix } = await partsOf(image, harness, finder);
        keep(guest);
        if (prefix) keep(prefix);
      }
    } catch (error) {
      // Nothing can have been built on an image that is absent or refused.
      if (!(error instanceof UnitError)) throw error;
    }
  }
  return names;
}

/** The project's own, and those that its runs took from elsewhere. */
async function tasksOf(project: string): Promise<Task[]> {
  const folder = findFolder(project, "tasks");
  const tasks = isFolder(folder) ? await findTasks(folder, { isProjects: true }) : [];
  const sources = RunFolder.list(join(project, RESULTS_FOLDER)).flatMap(
    (run) => run.readPlan()?.tasks.map(({ source }) => source) ?? [],
  );
  const elsewhere = new Set(sources).difference(new Set(tasks.map(({ source }) => source)));
  const found = [tasks];
  for (const source of elsewhere) {
    // One that has gone, or is no longer valid, cannot run.
    if (!isFolder(source))
      found.push(await Promise.try(() => findTasks(cachedPathOf(source, project))).catch(() => []));
  }
  return found.flat();
}

/** One whose locks are out of date has no image until it is locked again. */
function canBeBuilt(harness: Harness): boolean {
  try {
    checkLocks(harness);
    return harness.install !== undefined;
  } catch {
    return false;
  }
}
