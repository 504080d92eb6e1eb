import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";

/** What `matrix site` copies into every site, with the licences of the packages and fonts that it holds. */
export async function buildSiteClient(root: string): Promise<void> {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["src/site/client/main.tsx", "src/site/client/styles/app.css"],
    entryNames: "app",
    outdir: "dist/site",
    bundle: true,
    minify: true,
    // Not a module, which a page that was opened from a file may not load.
    format: "iife",
    loader: { ".woff2": "dataurl" },
    legalComments: "none",
    metafile: true,
  });
  const packages = new Set(
    Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
  );
  const licenses = [...packages].sort().map(async (folder) => {
    const file = (await readdir(join(root, folder))).find((name) => /^licen[cs]e/i.test(name));
    if (!file) throw new Error(`${folder} has no licence file.`);
    return `\n== ${folder.split("node_modules/").at(-1)} ==\n\n${await readFile(join(root, folder, file), "utf8")}`;
  });
  await writeFile(join(root, "dist/site/licenses.txt"), (await Promise.all(licenses)).join(""));
}
