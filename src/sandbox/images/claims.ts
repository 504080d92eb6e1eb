/** Which projects use an image. Images are named by their content, so several may. */
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { hostname } from "node:os";
import type Docker from "dockerode";
import { digestOf } from "../../support/digest.ts";
import { type Note, readNotes, removeNotes, writeNote } from "./notes.ts";

const IMAGES = "matrix.claim.images";
const HOST = "matrix.claim.host";
const DAY_MS = 24 * 3600_000;
/** For a project on another host, whose folder cannot be looked for. Each CI job may be such a host. */
const EXPIRY_MS = 30 * DAY_MS;

export interface Claim extends Note {
  /** Names and ids. */
  images: Set<string>;
}

/** The subject of each is its project's folder. */
export async function findClaims(docker: Docker, project: string): Promise<Record<"own" | "others" | "gone", Claim[]>> {
  const [folder, host] = [realpathSync(project), thisHost()];
  const notes = await readNotes(docker, "claim");
  const claims = notes.map((note) => ({ ...note, images: new Set(note.labels[IMAGES]?.split(",")) }));
  const sorted = Object.groupBy(claims, ({ subject, labels, writtenAt }) => {
    if (labels[HOST] !== host) return Date.now() - writtenAt > EXPIRY_MS ? "gone" : "others";
    return subject === folder ? "own" : isGone(subject) ? "gone" : "others";
  });
  return { own: [], others: [], gone: [], ...sorted };
}

/**
 * Changes the project's claim, and removes those of projects that have gone. Two that do so at once each leave a note,
 * and the claim is what the notes hold together.
 */
export async function changeClaim(docker: Docker, project: string, change: { add?: string[]; drop?: string[] }) {
  const { own, gone } = await findClaims(docker, project);
  const before = new Set(own.flatMap(({ images }) => [...images]));
  const after = before.union(new Set(change.add)).difference(new Set(change.drop));
  const isFresh = own.every(({ writtenAt }) => Date.now() - writtenAt < DAY_MS);
  if (isFresh && after.symmetricDifference(before).size === 0) return removeNotes(docker, gone);
  const labels = { [IMAGES]: [...after].join(), [HOST]: thisHost() };
  if (after.size > 0) await writeNote(docker, "claim", realpathSync(project), labels);
  await removeNotes(docker, [...own, ...gone]);
}

/** Another user's folder may be out of sight, which is not the same. */
function isGone(folder: string): boolean {
  try {
    return !statSync(folder, { throwIfNoEntry: false });
  } catch {
    return false;
  }
}

/** It outlasts a restart. */
function thisHost(): string {
  return digestOf([hostname(), existsSync("/etc/machine-id") && readFileSync("/etc/machine-id", "utf8")]);
}
