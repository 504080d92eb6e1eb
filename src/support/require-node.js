// Plain JavaScript, because it has to run on the versions that it refuses.
import { createRequire } from "node:module";

/** Throws on a Node.js that would otherwise stop at syntax that it does not know. */
export function requireNode() {
  const { engines } = createRequire(import.meta.url)("matrix/package.json");
  const oldest = engines.node.replace(">=", "");
  const [major, minor] = process.versions.node.split(".").map(Number);
  const [oldestMajor, oldestMinor] = oldest.split(".").map(Number);
  if ((major - oldestMajor || minor - oldestMinor) >= 0) return;
  throw new Error(`matrix needs Node.js ${oldest} or later, and this is ${process.version}. Upgrade Node.js.`);
}
