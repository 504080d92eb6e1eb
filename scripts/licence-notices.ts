import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Metafile } from "esbuild";

/** These allow a copy in an MIT-licensed bundle, on no condition but that their notice goes with it. */
const PERMISSIVE = ["MIT", "ISC", "0BSD", "BSD-2-Clause", "BSD-3-Clause", "Apache-2.0", "BlueOak-1.0.0", "OFL-1.1"];

/** The licence and notice files of every package that the bundles hold. */
export function licenceNotices(root: string, bundles: readonly Metafile[]): string {
  const folders = bundles
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  return [...new Set(folders)]
    .sort()
    .map((folder) => noticeOf(join(root, folder)))
    .join("");
}

function noticeOf(folder: string): string {
  const read = (name: string) => readFileSync(join(folder, name), "utf8");
  const manifest = JSON.parse(read("package.json"));
  const licence = manifest.license ?? manifest.licenses?.[0].type;
  if (!PERMISSIVE.includes(licence)) throw new Error(`${folder} is under ${licence}. Check that it may be bundled.`);
  const files = readdirSync(folder).filter((name) => /^(licen[cs]e|notice)/i.test(name));
  const text =
    files.map(read).join("\n") || `By ${manifest.author?.name ?? manifest.author}. It has no licence file.\n`;
  return `\n== ${manifest.name} ${manifest.version} (${licence}) ==\n\n${text}`;
}
