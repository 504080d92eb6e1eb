/** What the bundles hold of other packages, told by the bundler itself. */
import { globSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Metafile } from "esbuild";

/** These allow a copy in an MIT-licensed bundle, on no condition but that their notice goes with it. */
const PERMISSIVE = ["MIT", "ISC", "0BSD", "BSD-2-Clause", "BSD-3-Clause", "Apache-2.0", "BlueOak-1.0.0", "OFL-1.1"];

const manifestIn = (folder: string) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

function packageFolders(root: string, bundles: readonly Metafile[]): string[] {
  const folders = bundles
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  return [...new Set(folders)].sort().map((folder) => join(root, folder));
}

/** Code that came into dist/ in any other way would escape the notices and the audit. */
export function requireAllBundled(root: string, bundles: readonly Metafile[]): void {
  const outputs = new Set(bundles.flatMap(({ outputs }) => Object.keys(outputs).map((path) => join(root, path))));
  const [stray] = globSync("dist/**/*.{js,cjs,mjs,css}", { cwd: root }).filter(
    (path) => !outputs.has(join(root, path)),
  );
  if (stray) throw new Error(`${stray} comes from no known bundle. Make it with bundle() in scripts/build.ts.`);
}

/**
 * Writes a project that depends on just the bundled packages, at their bundled versions, for `npm audit` to read.
 * Listing them in our own `dependencies` would have every user install them a second time.
 */
export function writeAuditProject(root: string, bundles: readonly Metafile[], out: string): void {
  const dependencies: Record<string, string> = {};
  const packages: Record<string, object> = { "": { dependencies } };
  for (const { name, version } of packageFolders(root, bundles).map(manifestIn)) {
    // Under an alias, because some are bundled in two versions.
    dependencies[`${name}-${version}`] = `npm:${name}@${version}`;
    packages[`node_modules/${name}-${version}`] = { name, version };
  }
  mkdirSync(out);
  const files = {
    "package.json": { private: true, dependencies },
    "package-lock.json": { lockfileVersion: 3, packages },
  };
  for (const [name, data] of Object.entries(files))
    writeFileSync(join(out, name), `${JSON.stringify(data, null, 2)}\n`);
}

export function licenceNotices(root: string, bundles: readonly Metafile[]): string {
  return packageFolders(root, bundles).map(noticeOf).join("");
}

function noticeOf(folder: string): string {
  const manifest = manifestIn(folder);
  const licence = manifest.license ?? manifest.licenses?.[0].type;
  if (!PERMISSIVE.includes(licence)) throw new Error(`${folder} is under ${licence}. Check that it may be bundled.`);
  const files = readdirSync(folder).filter((name) => /^(licen[cs]e|notice)/i.test(name));
  const text =
    files.map((name) => readFileSync(join(folder, name), "utf8")).join("\n") ||
    `By ${manifest.author?.name ?? manifest.author}. It has no licence file.\n`;
  return `\n== ${manifest.name} ${manifest.version} (${licence}) ==\n\n${text}`;
}
