import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { buildSiteClient } from "./build-site-client.ts";

const root = join(import.meta.dirname, "..");
const common: BuildOptions = { absWorkingDir: root, bundle: true, platform: "node", target: "node24", outdir: "dist" };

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

/** A CommonJS package that is bundled behind `import()` loses its named exports, so packages loaded that way stay out. */
const lazyPackages: Plugin = {
  name: "lazy-packages",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ kind }) => (kind === "dynamic-import" ? { external: true } : undefined));
  },
};

await rm(join(root, "dist"), { recursive: true, force: true });

await build({ ...common, entryPoints: { guest: "src/guest/main.ts" }, outExtension: { ".js": ".cjs" } });
await build({ ...common, entryPoints: { acp: "src/acp/main.ts" }, outExtension: { ".js": ".cjs" } });
await buildSiteClient(root);
await build({ ...common, entryPoints: { "page-reader": "src/page-reader/main.ts" }, outExtension: { ".js": ".cjs" } });
await build({ ...common, entryPoints: { mcp: "src/mcp/main.ts" }, outExtension: { ".js": ".cjs" }, minify: true });

// Bundled, because opening hundreds of small modules is most of a command's start-up; split, so that a command loads
// only what it uses.
await build({
  ...common,
  entryPoints: { matrix: "src/cli/main.ts" },
  format: "esm",
  splitting: true,
  external: ["@duckdb/node-api", "dockerode/lib/*", "docker-modem/lib/*"],
  plugins: [lazyDockerParts, lazyPackages],
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
});
