import { basename, dirname, join } from "node:path";
import type { Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };

/** dockerode's modules for SSH and BuildKit are slow to load and read files beside themselves, so they load at first use. */
export const lazyDockerParts: Plugin = {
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

/** Importing `node:http` reads all that it exports, and so loads Node.js's WebSocket client, which `require` does not. */
export const requiredHttp: Plugin = {
  name: "required-http",
  setup(bundler) {
    bundler.onResolve({ filter: /^node:http$/ }, ({ kind, path }) =>
      kind === "import-statement" ? { path, namespace: "required" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "required" }, () => ({ contents: 'module.exports = require("http");' }));
  },
};

/**
 * A CommonJS package that is bundled behind `import()` loses its named exports, so it is one of `dependencies`, which
 * users install, and stays out. Whatever else the code imports is bundled, and belongs in `devDependencies`.
 */
export const installedPackages: Plugin = {
  name: "installed-packages",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ kind, path }) => {
      const isInstalled = Object.keys(manifest.dependencies).some((name) => `${path}/`.startsWith(`${name}/`));
      return kind === "dynamic-import" && isInstalled ? { external: true } : undefined;
    });
  },
};

/** Leaves out what `import()` loads, and notes it in `entryPoints` for another build. */
export function deferredTo(entryPoints: Record<string, string>, filter = /^\./): Plugin {
  return {
    name: "deferred",
    setup(bundler) {
      bundler.onResolve({ filter }, ({ kind, path, resolveDir }) => {
        if (kind !== "dynamic-import") return undefined;
        const source = join(resolveDir, path);
        const name = `${basename(dirname(source))}-${basename(source, ".ts")}`;
        entryPoints[name] = source;
        return { path: `./${name}.js`, external: true };
      });
    },
  };
}
