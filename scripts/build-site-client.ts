import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build, type Metafile } from "esbuild";
import { licenceNotices } from "./licence-notices.ts";

/** What `matrix site` copies into every site, with the licences of the packages and fonts that it holds. */
export async function buildSiteClient(root: string): Promise<Metafile> {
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
  await writeFile(join(root, "dist/site/licenses.txt"), licenceNotices(root, [metafile]));
  return metafile;
}
