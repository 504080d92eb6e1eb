import { posix } from "node:path";
import { parse as parseToml } from "smol-toml";
import * as z from "zod";
import { InputError, messageOf } from "../../../support/errors.ts";
import { contentOf, type FileEntry } from "../../files/files.ts";
import { DEFINITION_LIMIT, requireSize } from "../../files/text-file.ts";

const texts = z.array(z.string());
const poetryVersion = z.object({
  version: z.string().optional(),
  extras: texts.optional(),
  markers: z.string().optional(),
  optional: z.boolean().optional(),
  source: z.string().optional(),
});

const pyprojectFile = z.object({
  project: z
    .object({
      name: z.string(),
      version: z.string(),
      "requires-python": z.string(),
      dependencies: texts,
      "optional-dependencies": z.record(z.string(), texts),
      dynamic: texts,
    })
    .partial()
    .default({}),
  tool: z
    .object({
      uv: z.object({ sources: z.record(z.string(), z.unknown()).optional() }),
      poetry: z.object({
        dependencies: z.record(z.string(), z.union([z.string(), poetryVersion, z.array(z.unknown())])).optional(),
      }),
    })
    .partial()
    .default({}),
});

const lockFile = z.object({
  package: z
    .array(
      z.object({
        name: z.string(),
        version: z.string().optional(),
        source: z.object({ registry: z.string().optional() }).optional(),
      }),
    )
    .default([]),
});

export type Pyproject = z.output<typeof pyprojectFile>;

/** Reads, without running any of it, what a Python project says about itself. */
export class PythonFiles {
  readonly #files: Map<string, FileEntry>;

  constructor(files: readonly FileEntry[]) {
    this.#files = new Map(files.map((file) => [file.path, file]));
  }

  has(path: string): boolean {
    return this.#files.has(path);
  }

  pyproject(path: string): Pyproject {
    return this.#toml(path, pyprojectFile);
  }

  /** The lines of a requirements file, and of those that it includes, that name something to install. */
  requirements(path: string, seen = new Set<string>()): string[] {
    if (seen.has(path)) return [];
    seen.add(path);
    const lines = this.#text(path)
      .replace(/\\\r?\n/g, " ")
      .split(/[\r\n]+/);
    return lines.flatMap((written) => {
      const line = written.replace(/(^|\s)#.*|\s--hash[= ].*/s, "").trim();
      const included = /^(?:-r|--requirement)[= ]*(.+)/.exec(line)?.[1];
      if (included) return this.requirements(posix.join(posix.dirname(path), included), seen);
      // The project itself is not installed, and the index is the host's.
      const isSkipped = /^$|^(-e\s*)?\.\/?$|^(-i|--index-url|--trusted-host)\b/.test(line);
      return isSkipped ? [] : line;
    });
  }

  /** The version of each released package in a uv.lock or poetry.lock, unless it differs between platforms. */
  lockedVersions(path: string): string[] {
    const packages = Map.groupBy(this.#toml(path, lockFile).package, ({ name }) => name);
    return [...packages.values()].flatMap(([only, other]) =>
      only?.version && !other && (!only.source || only.source.registry) ? `${only.name}==${only.version}` : [],
    );
  }

  #toml<Schema extends z.ZodType>(path: string, schema: Schema): z.output<Schema> {
    const text = this.#text(path);
    try {
      return schema.parse(parseToml(text));
    } catch (error) {
      const reason = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
      throw new InputError(`its ${path} cannot be read. Correct it.\n${reason}`);
    }
  }

  /** `pip freeze > requirements.txt` in PowerShell writes UTF-16. */
  #text(path: string): string {
    const file = this.#files.get(path);
    if (file?.type !== "file" && file?.type !== "inline") {
      throw new InputError(`its code has no file ${path}. Name the files that list its packages as \`dependencies\`.`);
    }
    if (file.type === "file") requireSize(`its ${path}`, file.size, DEFINITION_LIMIT);
    const bytes = contentOf(file);
    const isBigEndian = bytes[0] === 0xfe || bytes[0] === 0;
    const isLittleEndian = bytes[0] === 0xff || bytes[1] === 0;
    return new TextDecoder(isBigEndian ? "utf-16be" : isLittleEndian ? "utf-16le" : "utf-8").decode(bytes);
  }
}

/** Poetry's table as standard requirements. One from a path or another index gets the form of a direct reference. */
export function poetryRequirements({ tool }: Pyproject): string[] {
  return Object.entries(tool.poetry?.dependencies ?? {}).flatMap(([name, value]) => {
    const table = typeof value === "string" ? { version: value } : Array.isArray(value) ? {} : value;
    const { version, extras, markers, optional, source } = table;
    if (name === "python" || optional) return [];
    if (version === undefined || source) return `${name} @ elsewhere`;
    return `${name}${extras ? `[${extras}]` : ""}${standardRange(version)}${markers ? `; ${markers}` : ""}`;
  });
}

/** Poetry's `^1.2` is `>=1.2,<2`, and its `~1.2` is `>=1.2,<1.3`. */
export function standardRange(range: string): string {
  const [, operator, version = ""] = /^([\^~]?)\s*(\d\S*)$/.exec(range.trim()) ?? [];
  if (operator === undefined) return range.trim() === "*" ? "" : range;
  if (operator === "") return `==${version}`;
  const parts = version.split(".").map((part) => Number.parseInt(part, 10));
  const raised = operator === "^" ? parts.findIndex((part) => part > 0) : 1;
  const kept = parts.slice(0, raised < 0 ? undefined : raised + 1);
  return `>=${version},<${kept.with(-1, (kept.at(-1) ?? 0) + 1).join(".")}`;
}
