import { type CleanRequest, cleanEngine } from "../../library/clean/clean.ts";
import { cleanCluster } from "../../library/clean/ended-pods.ts";
import type { ClusterSettings } from "../../sandbox/settings.ts";
import { InputError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";
import { printableText } from "../output/text.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

export default async function clean(given: Omit<CleanRequest, "project"> & SandboxFlags): Promise<number> {
  const { sandbox, ...flags } = splitSandbox(given);
  if (sandbox.kind === "kubernetes") return cleanPods(sandbox, flags);
  const cleaned = await cleanEngine({ ...flags, project: "." });
  const { containers, volumes, images, bytes, liveRuns, otherProjects, unclaimed } = cleaned;
  for (const id of containers) console.log(`container  ${id.slice(0, 12)}`);
  for (const name of volumes) console.log(`volume     ${printableText(name)}`);
  for (const { name } of images) console.log(`image      ${printableText(name)}`);

  const counts = `${countOf(containers.length, "container")}, ${countOf(volumes.length, "volume")} and ${countOf(images.length, "image")}`;
  const size = bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
  console.log(`${flags.dryRun ? "Would remove" : "Removed"} ${counts}, with ${size} of layers.`);
  if (liveRuns > 0) console.log(`Left alone: all that belongs to ${countOf(liveRuns, "live run")}.`);
  for (const folder of otherProjects) console.log(`Left alone: the images of the project in ${printableText(folder)}.`);
  if (unclaimed > 0)
    console.log(`Left alone: ${countOf(unclaimed, "image")} of no known project, which --all removes.`);
  return EXIT.ok;
}

async function cleanPods(settings: ClusterSettings, { all, dryRun }: Omit<CleanRequest, "project">): Promise<number> {
  if (all) throw new InputError("--all removes images from Docker. Add --sandbox docker, or leave it out.");
  const pods = await cleanCluster(settings, dryRun);
  for (const name of pods) console.log(`pod        ${name}`);
  console.log(`${dryRun ? "Would remove" : "Removed"} ${countOf(pods.length, "Pod")}.`);
  return EXIT.ok;
}
