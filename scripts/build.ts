import { execFileSync } from "node:child_process";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { deferredTo, installedPackages, lazyChildProcess, lazyDockerParts, requiredHttp } from "./build-plugins.ts";
import { buildSiteClient } from "./build-site-client.ts";
import { licenceNotices } from "./licence-notices.ts";
import { writeSchemas } from "./schemas/write.ts";

const root = join(import.meta.dirname, "..");
const common = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node24",
  outdir: "dist",
  metafile: true,
} satisfies BuildOptions;

await rm(join(root, "dist"), { recursive: true, force: true });

const commonJs = { ...common, outExtension: { ".js": ".cjs" } };
const sandboxPrograms = [
  await build({ ...commonJs, entryPoints: { guest: "src/guest/main.ts" } }),
  await build({ ...commonJs, entryPoints: { acp: "src/guest/acp/main.ts" } }),
  await build({ ...commonJs, entryPoints: { "page-reader": "src/benchmarks/webarena/page-reader/main.ts" } }),
  await build({ ...commonJs, entryPoints: { mcp: "src/guest/mcp/main.ts" }, minify: true }),
];
const site = await buildSiteClient(root);

// Every start reads the flags and help, so they are one CommonJS file, which is what Node.js loads soonest.
const entryPoints = { index: "src/index.ts" };
await build({ ...common, entryPoints: { matrix: "src/cli/start.ts" }, format: "esm" });
const usage = await build({
  ...commonJs,
  entryPoints: { cli: "src/cli/main.ts" },
  plugins: [deferredTo(entryPoints), lazyChildProcess],
});

// Bundled, because opening hundreds of small modules is most of a command's start-up; split, so that a command loads
// only what it uses.
const host = await build({
  ...common,
  entryPoints,
  format: "esm",
  splitting: true,
  external: ["@duckdb/node-api", "dockerode/lib/*", "docker-modem/lib/*"],
  plugins: [lazyDockerParts, installedPackages, requiredHttp],
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
});

const bundles = [...sandboxPrograms, usage, host].map(({ metafile }) => metafile);
await writeFile(join(root, "dist/licenses.txt"), licenceNotices(root, [...bundles, site]));

writeSchemas(join(root, "dist/schemas"));
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.types.json"], {
  cwd: root,
  stdio: "inherit",
});
