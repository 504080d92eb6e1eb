import type Docker from "dockerode";
import { contentOf, describeFile, digestOfFiles, type FileEntry, listFiles } from "../../catalog/files/files.ts";
import { digestOf } from "../../support/digest.ts";
import { assetPath } from "../../support/paths.ts";

/** How to make one image. Its name is known without building it, or anything that it is built from. */
export interface Recipe {
  name: string;
  /** What the image is for, in messages. */
  subject: string;
  /** The build context, with a `Dockerfile`. */
  files: FileEntry[];
  /** Build arguments that name other images. */
  from: Record<string, Recipe | ExistingImage>;
  /** Present if the build downloads things. Gives files to add or replace, which do not count towards the name. */
  online?: (access: BuildAccess) => Promise<FileEntry[]>;
  /** Who chose the code that the build runs. Matrix itself by default. */
  author?: () => Author;
  /** A task's Dockerfile that gets no network, and is watched for signs that it wanted one. */
  isSealed?: boolean;
  /** Images that its Dockerfile names by itself. */
  startsFrom?: ExistingImage[];
  /** What to build for, if not the platform of the first in `from`. */
  platform?: string;
}

export type Author = "matrix" | "project" | "outside";

/** What one build gets of the host. */
export interface BuildAccess {
  network: "default" | "host" | "none";
  /** Whether the engine may fetch for it over the host's network, as it does for an ADD. */
  mayUseHost: boolean;
  /** It then gets the passwords in the addresses of proxies and package indexes. */
  isTrusted: boolean;
}

export interface ExistingImage {
  name: string;
  id: string;
  /** Such as `linux/amd64`. */
  platform: string;
  /** Of its layers and settings. Unlike the id, it is the same on every kind of engine. */
  content: string;
  details: Docker.ImageInspectInfo;
}

/** Tags a recipe by its content. `pins` stands for whatever `online` fetches. */
export function recipe(repository: string, parts: Omit<Recipe, "name">, pins?: unknown): Recipe {
  const parents = [...Object.values(parts.from), ...(parts.startsFrom ?? [])].map((parent) =>
    "id" in parent ? parent.id : parent.name,
  );
  return { name: `matrix/${repository}:${digestOf([digestOfFiles(parts.files), parents, pins])}`, ...parts };
}

/** Nothing for one that rests on no image, which is built for the engine's own. */
export function platformOf({ platform, from }: Recipe): string | undefined {
  const [parent] = Object.values(from);
  return platform ?? (parent && ("id" in parent ? parent.platform : platformOf(parent)));
}

/** Its name, and those of all the images of ours that it is built from. */
export function lineageOf({ name, from }: Recipe): string[] {
  return [name, ...Object.values(from).flatMap((parent) => ("id" in parent ? [] : lineageOf(parent)))];
}

/** A folder of images/, and the scripts that it shares with others. */
export function buildFiles(folder: string, ...shared: string[]): FileEntry[] {
  const scripts = shared.map((script) => describeFile(assetPath("images", script), script));
  return [...listFiles(assetPath("images", folder)), ...scripts];
}

/** A file's text without the BOM and carriage returns that it may gain on another system. */
export function textAt(files: readonly FileEntry[], path: string): string | undefined {
  const file = files.find((entry) => entry.path === path);
  if (file?.type !== "file" && file?.type !== "inline") return undefined;
  return new TextDecoder().decode(contentOf(file)).replaceAll("\r\n", "\n");
}
