import {
  closeSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { digestOfBytes } from "../support/digest.ts";
import { InputError } from "../support/errors.ts";
import { ASSET_FOLDER, PAGE } from "../support/site-names.ts";
import { type DataName, RECEIVER, type TextName } from "./data.ts";

/** Each file starts with this. Unlike a list of files, it also tells what an interrupted build left behind. */
const MARK = "Written by matrix site, which replaces it at the next build.";

/** The names that a build may write, by folder. */
const OWN_NAMES: Record<string, RegExp> = {
  ".": /^index\.html$/i,
  [ASSET_FOLDER]: /^(app\.js|app\.css|index\.js|aggregates\.js|licenses\.txt)$/i,
  [`${ASSET_FOLDER}/units`]: /^\d+\.js$/i,
  [`${ASSET_FOLDER}/texts`]: /^[0-9a-f]{16}\.js$/i,
};

/** The folder that a site is written to. Whatever else it holds is left alone. */
export class SiteFolder {
  bytes = 0;
  readonly #path: string;
  readonly #texts = new Set<TextName>();

  /** Removes the previous build, unless a file of someone else's is in the way. */
  constructor(path: string) {
    this.#path = path;
    const previous = Object.entries(OWN_NAMES).flatMap(([folder, names]) => previousFiles(path, folder, names));
    for (const file of previous) rmSync(file);
    for (const folder of Object.keys(OWN_NAMES)) mkdirSync(join(path, folder), { recursive: true });
  }

  writePage(html: string): void {
    this.#write(PAGE, `<!-- ${MARK} -->\n${html}`);
  }

  writeAsset(name: string, content: string): void {
    this.#write(join(ASSET_FOLDER, name), `/* ${MARK} */\n${content}`);
  }

  writeData(name: DataName, data: unknown): void {
    // Escaped so that no browser can take the file for markup, however it is served.
    const json = JSON.stringify(data).replaceAll("<", "\\u003c");
    // A string, because an object literal would give a key named __proto__ a meaning.
    const literal = json.replace(/[\\']/g, "\\$&");
    this.writeAsset(`${name}.js`, `${RECEIVER}("${name}",'${literal}');\n`);
  }

  /** Once, however many units share it. */
  writeText(text: string): TextName {
    const name: TextName = `texts/${digestOfBytes(text)}`;
    if (!this.#texts.has(name)) this.writeData(name, text);
    this.#texts.add(name);
    return name;
  }

  #write(name: string, content: string): void {
    writeFileSync(join(this.#path, name), content, { flag: "wx" });
    this.bytes += Buffer.byteLength(content);
  }
}

function previousFiles(root: string, folder: string, names: RegExp): string[] {
  const path = join(root, folder);
  // Only the folder that the user named may be a link.
  const found = (folder === "." ? statSync : lstatSync)(path, { throwIfNoEntry: false });
  if (!found) return [];
  if (!found.isDirectory()) throw inTheWay(path);
  return readdirSync(path, { withFileTypes: true })
    .filter(({ name }) => names.test(name))
    .map((entry) => {
      const file = join(path, entry.name);
      if (!entry.isFile() || !isMarked(file)) throw inTheWay(file);
      return file;
    });
}

function isMarked(path: string): boolean {
  const start = Buffer.alloc(MARK.length + 8);
  const descriptor = openSync(path, "r");
  readSync(descriptor, start);
  closeSync(descriptor);
  return start.includes(MARK);
}

function inTheWay(path: string): InputError {
  return new InputError(`${path}: is in the way, and matrix site did not write it. Move it, or choose another --out.`);
}
