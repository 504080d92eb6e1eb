import { execFileSync } from "node:child_process";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type BuildOptions, build, type Metafile } from "esbuild";
import { deferredTo, installedPackages, lazyDockerParts, requiredHttp } from "./build-plugins.ts";
import { licenceNotices, requireAllBundled, writeAuditProject } from "./bundled-packages.ts";
import { writeSchemas } from "./schemas/write.ts";

const root = join(import.meta.dirname, "..");
const bundles: Metafile[] = [];

async function bundle(options: BuildOptions): Promise<Metafile> {
  const { metafile } = await build({ ...options, absWorkingDir: root, bundle: true, metafile: true });
  bundles.push(metafile);
  return metafile;
}

const common = { platform: "node", target: "node24", outdir: "dist" } satisfies BuildOptions;

await rm(join(root, "dist"), { recursive: true, force: true });

const commonJs = { ...common, outExtension: { ".js": ".cjs" } };
// The programs that run inside sandboxes.
await bundle({ ...commonJs, entryPoints: { guest: "src/guest/main.ts", "guest-snapshot": "src/guest/snapshot.ts" } });
await bundle({ ...commonJs, entryPoints: { acp: "src/guest/acp/main.ts" } });
await bundle({ ...commonJs, entryPoints: { "page-reader": "src/benchmarks/webarena/page-reader/main.ts" } });
await bundle({ ...commonJs, entryPoints: { mcp: "src/guest/mcp/main.ts" }, minify: true });

// What `matrix site` copies into every site.
const site = await bundle({
  entryPoints: ["src/site/client/main.tsx", "src/site/client/styles/app.css"],
  entryNames: "app",
  outdir: "dist/site",
  minify: true,
  // Not a module, which a page that was opened from a file may not load.
  format: "iife",
  loader: { ".woff2": "dataurl" },
  legalComments: "none",
});
await writeFile(join(root, "dist/site/licenses.txt"), licenceNotices(root, [site]));

// Every start reads the flags and help, so they are one CommonJS file, which is what Node.js loads soonest.
const entryPoints = { index: "src/index.ts" };
await bundle({ ...common, entryPoints: { matrix: "src/cli/start.ts" }, format: "esm" });
await bundle({
  ...commonJs,
  entryPoints: { cli: "src/cli/main.ts" },
  plugins: [deferredTo(entryPoints)],
});

const logins = {};
const banner = {
  js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
};

// Bundled, because opening hundreds of small modules is most of a command's start-up; split, so that a command loads
// only what it uses.
await bundle({
  ...common,
  entryPoints,
  format: "esm",
  splitting: true,
  external: ["@duckdb/node-api", "dockerode/lib/*", "docker-modem/lib/*"],
  plugins: [lazyDockerParts, requiredHttp, installedPackages, deferredTo(logins, /\/logins\//)],
  banner,
});

// Each cloud's library is one file, read only for an entry that logs in with it. Splitting would break these libraries,
// which load CommonJS parts of their own with `import()`.
await bundle({ ...common, entryPoints: logins, format: "esm", minify: true, keepNames: true, banner });

requireAllBundled(root, bundles);
await writeFile(join(root, "dist/licenses.txt"), licenceNotices(root, bundles));
writeAuditProject(root, bundles, join(root, "dist/bundled"));

writeSchemas(join(root, "dist/schemas"));
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.types.json"], {
  cwd: root,
  stdio: "inherit",
});
