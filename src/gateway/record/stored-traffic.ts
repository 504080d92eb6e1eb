/**
 * While an attempt runs, its logs hold their long texts themselves, so that no call waits for the disk and a kill loses
 * nothing. Once it has ended, those move to the content store, where all units share them.
 */
import { statSync } from "node:fs";
import { writeJson } from "../../support/atomic-file.ts";
import type { ContentBatch, ContentStore } from "../../support/content-store.ts";
import { isObject, type Json } from "../../support/json.ts";
import type { ValueLine } from "./exchanges.ts";
import { linesOf, replaceLines } from "./lines.ts";
import { MIN_STORED_BYTES, type Place, type Reference, Restorer, replaceAt, stringsIn } from "./references.ts";
import type { Trajectory } from "./trajectory.ts";

export interface TrafficPaths {
  exchanges: string;
  web: string;
  trajectory: string;
  content: ContentStore;
}

export type StoredTrajectory = Trajectory & { content?: Reference[] };

/** What the model was given. What it wrote is its own, and stays for queries to read. */
const GIVEN = /^(system|steps\.\d+\.prompt|(steps\.\d+\.toolCalls|taskToolCalls)\.\d+\.result)$/;
const KEPT_CHARACTERS = 200;

/** Saves the trajectory too. Each file is whole at any moment, so it can be done again after a kill. */
export async function storeTraffic(paths: TrafficPaths, trajectory: Trajectory): Promise<void> {
  using batch = paths.content.batch();
  const logs = new Map([
    [paths.exchanges, await changesTo(paths.exchanges, '{"value":', (line) => moveValue(line, batch))],
    [paths.web, await changesTo(paths.web, "{", (line) => moveBody(line, batch))],
  ]);
  const given = stringsIn(trajectory, isLong).filter(({ at }) => GIVEN.test(at.join(".")));
  const stored: StoredTrajectory = given.length > 0 ? structuredClone(trajectory) : trajectory;
  if (given.length > 0) stored.content = await moveTexts(stored, given, batch);
  await batch.commit();
  for (const [path, changes] of logs) if (changes.size > 0) await replaceLines(path, changes);
  await writeJson(paths.trajectory, stored);
}

/** Throws a `DamageError` if one of its texts is missing. */
export function wholeTrajectory({ content, ...trajectory }: StoredTrajectory, paths: TrafficPaths): Trajectory {
  new Restorer(paths.trajectory, paths.content).restore(trajectory, content);
  return trajectory;
}

/** UTF-8 cannot hold half of a character. */
function isLong(text: string): boolean {
  return text.length >= MIN_STORED_BYTES && text.isWellFormed();
}

/** By their numbers, the long lines that `move` changes. */
async function changesTo(path: string, start: string, move: (line: Json) => Promise<object | undefined>) {
  const changes = new Map<number, string>();
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) < MIN_STORED_BYTES) return changes;
  let number = 0;
  for await (const bytes of linesOf(path)) {
    const line = bytes.length >= MIN_STORED_BYTES && bytes.toString("utf8", 0, start.length) === start && parse(bytes);
    const changed = isObject(line) && (await move(line));
    if (changed) changes.set(number, JSON.stringify(changed));
    number++;
  }
  return changes;
}

/** A line that a power cut has spoilt stays as it is. */
function parse(line: Buffer): unknown {
  try {
    return JSON.parse(line.toString());
  } catch {
    return undefined;
  }
}

/** Long texts go by themselves, since units share them even where the message around them differs, as by a call's id. */
async function moveValue({ value, content: earlier }: Json, batch: ContentBatch): Promise<ValueLine> {
  const line = { value };
  const content = [...((earlier as Reference[]) ?? []), ...(await moveTexts(line, stringsIn(line, isLong), batch))];
  const rest = Buffer.from(JSON.stringify(line.value));
  if (rest.length < MIN_STORED_BYTES) return { ...line, content };
  return { value: null, content: [...content, { at: ["value"], digest: await batch.add(rest), as: "json" }] };
}

async function moveBody({ body, ...line }: Json, batch: ContentBatch): Promise<Json | undefined> {
  if (typeof body !== "string" || body.length < MIN_STORED_BYTES) return undefined;
  return { ...line, content: await batch.add(Buffer.from(body, "base64")) };
}

/** Leaves the start of each, for whoever reads the file itself. */
async function moveTexts(root: object, places: readonly Place[], batch: ContentBatch): Promise<Reference[]> {
  const references: Reference[] = [];
  for (const { at, text } of places) {
    references.push({ at, digest: await batch.add(Buffer.from(text)), as: "text" });
    const start = text.slice(0, KEPT_CHARACTERS).toWellFormed();
    replaceAt(root, at, `${start}… [${text.length - KEPT_CHARACTERS} more characters]`);
  }
  return references;
}
