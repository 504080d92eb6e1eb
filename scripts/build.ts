import { execFileSync } from "node:child_process";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { buildSiteClient } from "./build-site-client.ts";
import { licenceNotices } from "./licence-notices.ts";

const root = join(import.meta.dirname, "..");
const common = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node24",
  outdir: "dist",
  metafile: true,
} satisfies BuildOptions;

/** dockerode's modules for SSH and BuildKit are slow to load and read files beside themselves, so they load at first use. */
const lazyDockerParts: Plugin = {
  name: "lazy-docker-parts",
  setup(bundler) {
    bundler.onLoad({ filter: /docker-modem.lib.ssh\.js$/ }, () => ({
      contents: 'module.exports = (...args) => require("docker-modem/lib/ssh.js")(...args);',
    }));
    bundler.onLoad({ filter: /dockerode.lib.session\.js$/ }, () => ({
      contents: 'module.exports = (...args) => require("dockerode/lib/session.js")(...args);',
    }));
    bundler.onLoad({ filter: /dockerode.lib.buildkit\.js$/ }, () => ({
      contents: 'module.exports = require("dockerode/lib/buildkit.js");',
    }));
  },
};

/**
 * A CommonJS package that is bundled behind `import()` loses its named exports, so it is one of `dependencies`, which
 * users install, and stays out. Whatever else the code imports is bundled, and belongs in `devDependencies`.
 */
const installedPackages: Plugin = {
  name: "installed-packages",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ kind, path }) => {
      const isInstalled = Object.keys(manifest.dependencies).some((name) => `${path}/`.startsWith(`${name}/`));
      return kind === "dynamic-import" && isInstalled ? { external: true } : undefined;
    });
  },
};

await rm(join(root, "dist"), { recursive: true, force: true });

const inSandbox = { ...common, outExtension: { ".js": ".cjs" } };
const sandboxPrograms = [
  await build({ ...inSandbox, entryPoints: { guest: "src/guest/main.ts" } }),
  await build({ ...inSandbox, entryPoints: { acp: "src/acp/main.ts" } }),
  await build({ ...inSandbox, entryPoints: { "page-reader": "src/page-reader/main.ts" } }),
  await build({ ...inSandbox, entryPoints: { mcp: "src/mcp/main.ts" }, minify: true }),
];
const site = await buildSiteClient(root);

// Bundled, because opening hundreds of small modules is most of a command's start-up; split, so that a command loads
// only what it uses.
const host = await build({
  ...common,
  entryPoints: { matrix: "src/cli/start.ts", index: "src/index.ts" },
  format: "esm",
  splitting: true,
  external: ["@duckdb/node-api", "dockerode/lib/*", "docker-modem/lib/*"],
  plugins: [lazyDockerParts, installedPackages],
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
});

const bundles = [...sandboxPrograms, host].map(({ metafile }) => metafile);
await writeFile(join(root, "dist/licenses.txt"), licenceNotices(root, [...bundles, site]));

execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.types.json"], {
  cwd: root,
  stdio: "inherit",
});
