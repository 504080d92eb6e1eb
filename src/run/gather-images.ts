import type { Plan } from "../plan/plan.ts";
import { imageKeys, type PreparedImages } from "../sandbox/images/prepared.ts";
import type { ImageSource } from "../sandbox/sandbox.ts";
import { specOf } from "./live/live-unit.ts";
import { checkBuilds } from "./prepare/check-builds.ts";

/** Has the source make every image that the plan's units and their graders may ask for. */
export async function gatherImages({ units }: Plan, source: ImageSource): Promise<PreparedImages> {
  await checkBuilds(source, units);
  const keyOf = imageKeys();
  const images: PreparedImages["images"] = {};
  const gathering: ImageSource = {
    async sandboxImage(task, harness) {
      const image = await source.sandboxImage(task, harness);
      images[keyOf(task, harness)] = image;
      return image;
    },
  };
  // The trial Pod's.
  await gathering.sandboxImage(undefined);
  for (const unit of units) {
    await Promise.all([specOf(unit, gathering), gathering.sandboxImage(unit.task.environment.image)]);
  }
  return { images };
}
