/**
 * What runs on any machine must know of each other's images is kept on the engine itself, as the labels of empty volumes.
 * Those cost less than any other thing that an engine keeps labels on. Labels cannot change, so a note is replaced whole.
 */
import { randomUUID } from "node:crypto";
import type Docker from "dockerode";
import { withinLimit } from "../../support/abort.ts";

const CALL_LIMIT_MS = 15_000;

export type NoteKind = "lease" | "claim" | "pulled";

export interface Note {
  volume: string;
  subject: string;
  labels: Record<string, string>;
  /** By the engine's clock. */
  writtenAt: number;
}

/** Gives its volume. */
export async function writeNote(docker: Docker, kind: NoteKind, subject: string, labels: Note["labels"]) {
  const [Name, Labels] = [`matrix-${kind}-${randomUUID()}`, { [`matrix.${kind}`]: subject, ...labels }];
  await withinLimit(CALL_LIMIT_MS, (abortSignal) => docker.createVolume({ Name, Labels, abortSignal }));
  return Name;
}

export async function readNotes(docker: Docker, kind: NoteKind): Promise<Note[]> {
  const filters = { label: [`matrix.${kind}`] };
  const listed = await withinLimit(CALL_LIMIT_MS, (abortSignal) => docker.listVolumes({ filters, abortSignal }));
  const volumes: (Docker.VolumeInspectInfo & { CreatedAt?: string })[] = listed.Volumes ?? [];
  return volumes.map(({ Name, Labels, CreatedAt = "" }) => ({
    volume: Name,
    subject: Labels[`matrix.${kind}`] ?? "",
    labels: Labels,
    writtenAt: Date.parse(CreatedAt),
  }));
}

/** It never fails: whoever next finds that a note has lapsed removes it. */
export async function removeNotes(docker: Docker, notes: readonly Pick<Note, "volume">[]): Promise<void> {
  const remove = (volume: string) =>
    withinLimit(CALL_LIMIT_MS, (abortSignal) => docker.getVolume(volume).remove({ abortSignal }));
  await Promise.allSettled(notes.map(({ volume }) => remove(volume)));
}
