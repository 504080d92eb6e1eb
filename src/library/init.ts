import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { isFolder } from "../catalog/files/definition-file.ts";
import { listFiles } from "../catalog/files/files.ts";
import { InputError } from "../support/errors.ts";
import { assetPath } from "../support/paths.ts";

/** The project has its own copy, so that the links to it work on any machine and with no network. */
const SCHEMAS = ".schemas";

/** By their paths in the project. */
type Files = Map<string, string>;

export interface Initialised {
  written: string[];
  kept: string[];
}

/** Adds each part of a starter project that the folder lacks. A part that is there is left whole, so no run changes. */
export function initProject(folder: string): Initialised {
  if (existsSync(folder) && !isFolder(folder)) throw new InputError(`${folder}: is a file. Name a folder.`);
  mkdirSync(folder, { recursive: true });
  const present = new Set(readdirSync(folder).map((name) => name.toLowerCase().replace(/\.yml$/, ".yaml")));
  const parts = Map.groupBy(starterFiles(), ([path]) => path.replace(/\/.*/, ""));
  const { written = [], kept = [] } = Object.groupBy(parts.keys(), (part) => (present.has(part) ? "kept" : "written"));
  for (const [path, text] of written.flatMap((part) => parts.get(part) ?? [])) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), withSchemaLine(path, text), { flag: "wx" });
  }
  return { written, kept };
}

function starterFiles(): Files {
  return new Map([
    ["models.yaml", readFileSync(assetPath("models.yaml"), "utf8")],
    ...textsIn(assetPath("examples", "starter")),
    ...textsIn(assetPath("dist", "schemas"), SCHEMAS),
    // npm leaves a file of this name out of a package.
    [".gitignore", "/results/\n/site/\n"],
  ]);
}

function textsIn(source: string, target = ""): Files {
  const files = listFiles(source).filter((file) => file.type === "file");
  return new Map(files.map((file) => [posix.join(target, file.path), readFileSync(file.source, "utf8")]));
}

function withSchemaLine(path: string, text: string): string {
  if (!path.endsWith(".yaml")) return text;
  const schema = `${SCHEMAS}/${posix.basename(path, ".yaml")}.schema.json`;
  return `# yaml-language-server: $schema=${"../".repeat(path.split("/").length - 1) || "./"}${schema}\n${text}`;
}
