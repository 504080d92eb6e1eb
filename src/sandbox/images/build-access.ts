import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import type Docker from "dockerode";
import { assetPath } from "../../assets.ts";
import { type FileEntry, listFiles } from "../../catalog/files.ts";
import type { Harness } from "../../catalog/harness.ts";
import { LOCK_FILES } from "../../catalog/install.ts";
import { declaredLogin, hasPasswords } from "./host-settings.ts";
import { type BuildAccess, type Recipe, textAt } from "./recipe.ts";

const TRUST_VARIABLE = "MATRIX_TRUST_BUILDS";
export const TRUST_REMEDY = `If you trust it, add --trust-builds or set ${TRUST_VARIABLE}=1.`;

/** By name, because a checkout of matrix is also a project, whose harnesses/ may gain anyone's. */
export const SHIPPED_INSTALLS = [
  ...[
    "claude-code",
    "codex",
    "hermes",
    "mini-swe-agent",
    "minimal",
    "openclaw",
    "opencode",
    "qwen-code",
    "qwenpaw",
  ].map((name) => `harnesses/${name}`),
  ...["http", "langgraph", "pydantic-ai", "python"].map((name) => `examples/agents/harnesses/${name}`),
];

export function isShippedHarness({ source }: Harness): boolean {
  return SHIPPED_INSTALLS.some((shipped) => assetPath(shipped) === dirname(realpathSync(source)));
}

/** Whether these locks pin just what those of a shipped harness do, as in a copy of it. */
export function areShippedLocks(locks: readonly FileEntry[]): boolean {
  return SHIPPED_INSTALLS.some((folder) => {
    const shipped = listFiles(assetPath(folder), (path) => LOCK_FILES.includes(path));
    return locks.every(({ path }) => textAt(shipped, path) === textAt(locks, path));
  });
}

/** Whether the user has granted it, by the flag or by the variable. */
export function trustsBuilds(flag?: boolean): boolean {
  return flag === true || /^(1|true|yes)$/i.test(process.env[TRUST_VARIABLE]?.trim() ?? "");
}

/** The host's network is used only where the engine has no other way out, and only by a build that is trusted. */
export async function accessFor(
  docker: Docker,
  { online, isForeign }: Recipe,
  isGranted: boolean,
): Promise<BuildAccess> {
  if (!online) return { network: "none", isTrusted: false };
  const isTrusted = isGranted || !isForeign?.();
  const hasBridge = (await docker.listNetworks()).some(({ Driver }) => Driver === "bridge");
  return { network: hasBridge ? "default" : isTrusted ? "host" : "none", isTrusted };
}

/** What a build that failed went without, as that may be why. */
export function describeWithheld(recipe: Recipe, { network, isTrusted }: BuildAccess): string {
  if (!recipe.online) return "";
  if (isTrusted) {
    const name = declaredLogin(recipe);
    if (!name) return "";
    return `It was not given the proxy's password, which ARG ${name} would keep in the image. Remove that line, as RUN gets the proxy without it.`;
  }
  if (network === "none")
    return `It had no network, as this engine has no bridge and could lend only the host's. ${TRUST_REMEDY}`;
  return hasPasswords() ? `It was not given the password of the host's proxy or package index. ${TRUST_REMEDY}` : "";
}
