import { type CleanRequest, cleanEngine } from "../../clean/clean.ts";
import { connectToDocker } from "../../sandbox/docker/engine.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";
import { printableText } from "../output/text.ts";

export default async function clean(flags: Omit<CleanRequest, "project">): Promise<number> {
  const { docker } = await connectToDocker();
  const { containers, volumes, images, bytes, liveRuns } = await cleanEngine(docker, { ...flags, project: "." });
  for (const id of containers) console.log(`container  ${id.slice(0, 12)}`);
  for (const name of volumes) console.log(`volume     ${printableText(name)}`);
  for (const { name } of images) console.log(`image      ${name}`);

  const counts = `${countOf(containers.length, "container")}, ${countOf(volumes.length, "volume")} and ${countOf(images.length, "image")}`;
  const size = bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
  console.log(`${flags.dryRun ? "Would remove" : "Removed"} ${counts}, with ${size} of layers.`);
  if (liveRuns > 0) console.log(`Left alone: all that belongs to ${countOf(liveRuns, "live run")}.`);
  return EXIT.ok;
}
