/** The images on an engine that matrix built or pulled, and so may remove. */
import type Docker from "dockerode";
import { digestOf } from "../../support/digest.ts";
import { IMAGE_LABEL, inspectImage } from "./engine.ts";
import { readNotes, writeNote } from "./notes.ts";

const ID = "matrix.pulled.id";
const STAMP = "matrix.pulled.stamp";

export interface OwnImage {
  name: string;
  id: string;
  /** When it came to this engine. */
  madeAt: number;
  /** Whether someone has given it a name of their own, under which it stays. */
  hasOtherNames: boolean;
  /** Only of one that was pulled. */
  note?: { volume: string; stamp: string };
}

/** Leases and claims list both, since another task may spell its name in another way. */
export function namesOf({ name, id }: OwnImage): string[] {
  return [name, id];
}

export function isListedIn(image: OwnImage, lists: readonly { images: ReadonlySet<string> }[]): boolean {
  return lists.some(({ images }) => namesOf(image).some((name) => images.has(name)));
}

/** A pulled image cannot be labelled, so a note says that it is ours. One that the engine had under any name is not. */
export async function pullAsOwn(docker: Docker, name: string, pull: () => Promise<void>): Promise<void> {
  const before = await docker.listImages({ all: true });
  await pull();
  const image = await docker.getImage(name).inspect();
  if (before.some(({ Id }) => Id === image.Id)) return;
  await writeNote(docker, "pulled", name, { [ID]: image.Id, [STAMP]: stampOf(image) });
}

/** Newest first, so that none comes before one that it was built on. Ask `isStillOwn` before removing one. */
export async function findOwnImages(docker: Docker, images: readonly Docker.ImageInfo[]): Promise<OwnImage[]> {
  const pulled = (await readNotes(docker, "pulled")).map(({ volume, subject, labels, writtenAt }) => ({
    name: subject,
    id: labels[ID] ?? "",
    madeAt: writtenAt,
    hasOtherNames: false,
    note: { volume, stamp: labels[STAMP] ?? "" },
  }));
  return [...images.flatMap(asBuilt), ...pulled].sort((a, b) => b.madeAt - a.madeAt);
}

/** False once a pulled image has gone, or someone has tagged it or pulled it anew. Its note has then lapsed. */
export async function isStillOwn(docker: Docker, { name, note }: OwnImage): Promise<boolean> {
  if (!note) return true;
  const image = await inspectImage(docker, name);
  return image !== undefined && stampOf(image) === note.stamp;
}

/** Docker unpacks an image into folders with random names, which tell one pull of it from the next. */
function stampOf({ Id, RepoTags, GraphDriver, ...rest }: Docker.ImageInspectInfo): string {
  return digestOf([Id, RepoTags, GraphDriver?.Data, (rest as { Metadata?: object }).Metadata]);
}

/** An image built from one of ours inherits its label, so it is ours only under the name that the label gives. */
function asBuilt({ Id, Labels, RepoTags, Created }: Docker.ImageInfo): OwnImage[] {
  const name = Labels?.[IMAGE_LABEL] ?? "";
  const tags = RepoTags?.map((tag) => tag.replace(/^(localhost|docker\.io)\//, "")) ?? [];
  return tags.includes(name) ? [{ name, id: Id, madeAt: Created * 1000, hasOtherNames: tags.length > 1 }] : [];
}
