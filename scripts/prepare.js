// What npm runs before it packs, and in its clone when it installs from git. Plain JavaScript, for an old Node.js.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { requireNode } from "../src/support/require-node.js";

requireNode();
if (process.env._PACOTE_NO_PREPARE_ && process.env.npm_config_global === "true") undoGlobalLink();
const { devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
if (Object.keys(devDependencies).some((name) => !existsSync(join("node_modules", name)))) {
  execSync("npm ci --include=dev --ignore-scripts --global=false --prefix=.", { stdio: ["ignore", 2, 2] });
}
await import("./build.ts");

/**
 * `npm install --global <git URL>` runs `npm install` in a temporary clone with --global still set. That installs no
 * dependency there, and puts a link to the clone where the package is about to be unpacked. It also empties that place,
 * which is why package.json bundles a dependency: npm then unpacks this package before the others, not beside them.
 */
function undoGlobalLink() {
  const lib = process.platform === "win32" ? "" : "lib";
  const place = join(process.env.npm_config_global_prefix, lib, "node_modules", process.env.npm_package_name);
  if (!existsSync(place) || realpathSync(place) !== realpathSync(".")) return;
  unlinkSync(place);
  mkdirSync(place);
}
