import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import type Docker from "dockerode";
import { type FileEntry, listFiles } from "../../catalog/files/files.ts";
import type { Harness } from "../../catalog/harnesses/harness.ts";
import { LOCK_FILES } from "../../catalog/harnesses/install.ts";
import { isProjectsInstall } from "../../catalog/tasks/provenance.ts";
import type { BuildGrants } from "../../plan/grant-flags.ts";
import { UnitError } from "../../support/errors.ts";
import { assetPath } from "../../support/paths.ts";
import { declaredLogin, hasPasswords } from "./host-settings.ts";
import { type Author, type BuildAccess, type Recipe, textAt } from "./recipe.ts";

const TRUST_VARIABLE = "MATRIX_TRUST_BUILDS";
const TRUST_REMEDY = `If you trust it, add --trust-builds or set ${TRUST_VARIABLE}=1.`;
const NETWORK_VARIABLE = "MATRIX_ALLOW_BUILD_NETWORK";
const NETWORK_REMEDY = `Add --allow-build-network, or set ${NETWORK_VARIABLE}=1.`;

export const OFFLINE: BuildAccess = { network: "none", isTrusted: false, mayUseHost: false };

/** By name, because a checkout of matrix is also a project, whose harnesses/ may gain anyone's. */
export const SHIPPED_INSTALLS = [
  ...[
    "claude-code",
    "codex",
    "gemini-cli",
    "hermes",
    "mini-swe-agent",
    "minimal",
    "openclaw",
    "opencode",
    "openhands",
    "pi",
    "qwen-code",
    "qwenpaw",
  ].map((name) => `harnesses/${name}`),
  ...["http", "langgraph", "pydantic-ai", "python"].map((name) => `examples/agents/harnesses/${name}`),
];

function isShippedHarness({ source }: Harness): boolean {
  return SHIPPED_INSTALLS.some((shipped) => assetPath(shipped) === dirname(realpathSync(source)));
}

/** Whether these locks pin just what those of a shipped harness do, as in a copy of it. */
export function areShippedLocks(locks: readonly FileEntry[]): boolean {
  return SHIPPED_INSTALLS.some((folder) => {
    const shipped = listFiles(assetPath(folder), (path) => LOCK_FILES.includes(path));
    return locks.every(({ path }) => textAt(shipped, path) === textAt(locks, path));
  });
}

export function authorOfInstall(harness: Harness): Author {
  return areShippedLocks(harness.locks) ? "matrix" : isProjectsInstall(harness) ? "project" : "outside";
}

export function authorOfLock(harness: Harness): Author {
  return isShippedHarness(harness) ? "matrix" : isProjectsInstall(harness) ? "project" : "outside";
}

/** What the user has granted, by flags or by variables. */
export function withVariables({ allowBuildNetwork, trustBuilds }: BuildGrants): Required<BuildGrants> {
  const isSet = (name: string) => /^(1|true|yes)$/i.test(process.env[name]?.trim() ?? "");
  return {
    allowBuildNetwork: allowBuildNetwork || isSet(NETWORK_VARIABLE),
    trustBuilds: trustBuilds || isSet(TRUST_VARIABLE),
  };
}

/** What a build that downloads gets. The host's network is lent only by an engine that has no other way out. */
export async function accessFor(docker: Docker, author: Author, grants: BuildGrants): Promise<BuildAccess> {
  const { allowBuildNetwork, trustBuilds } = withVariables(grants);
  const isTrusted = trustBuilds || author === "matrix";
  const mayUseHost = isTrusted || allowBuildNetwork;
  if (!mayUseHost && author === "outside") return OFFLINE;
  const hasBridge = (await docker.listNetworks()).some(({ Driver }) => Driver === "bridge");
  if (!mayUseHost && !hasBridge) return OFFLINE;
  return { network: hasBridge ? "default" : "host", isTrusted, mayUseHost };
}

/** A build that was stopped for want of the grant. */
export class NetworkNeeded extends UnitError {
  constructor(subject: string, author: Author, evidence = "") {
    const reason =
      author === "outside"
        ? "It comes from outside the project, so it gets no network unless you grant that."
        : "That takes the host's network, which it gets only if you grant it.";
    super(
      "image",
      [`Could not build ${subject} without the network.`, evidence, `${reason} ${NETWORK_REMEDY}`]
        .filter(Boolean)
        .join("\n"),
    );
  }
}

/** What a build that failed went without, as that may be why. */
export function describeWithheld(recipe: Recipe, { network, isTrusted }: BuildAccess): string {
  if (!recipe.online) return "";
  if (isTrusted) {
    const name = declaredLogin(recipe);
    if (!name) return "";
    return `It was not given the proxy's password, which ARG ${name} would keep in the image. Remove that line, as RUN gets the proxy without it.`;
  }
  if (network === "none") return `It had no network. If it needs one: ${NETWORK_REMEDY}`;
  return hasPasswords() ? `It was not given the password of the host's proxy or package index. ${TRUST_REMEDY}` : "";
}
