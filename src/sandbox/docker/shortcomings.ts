import type Docker from "dockerode";
import { hasContainerdStore, isPodman } from "./engine.ts";

const OLDEST_API = "1.41";
const OLDEST_PODMAN = "4.3";
/** Before it, that store cannot read a build context that is sent as an archive (moby/moby#47717). */
const OLDEST_WITH_CONTAINERD_STORE = "27.5";

const LIMITS = { MemoryLimit: "memory", CpuCfsQuota: "CPU", PidsLimit: "processes" } as const;

/** The part of the engine's `info` that is read here. */
type Info = Partial<Record<keyof typeof LIMITS, boolean>> & {
  CgroupVersion?: string;
  SecurityOptions?: string[];
  Rootless?: boolean;
  DriverStatus?: string[][] | null;
};

/** What an engine lacks for sandboxes and their builds, each with its remedy. */
export function shortcomingsOf(version: Docker.DockerVersion, info: Info): string[] {
  return [outdated(version, info), missingLimits(info)].filter((line) => line !== undefined);
}

function outdated(version: Docker.DockerVersion, info: Info): string | undefined {
  const isBefore = (found: string, oldest: string) => found.localeCompare(oldest, "en", { numeric: true }) < 0;
  if (isPodman(version) && isBefore(version.Version, OLDEST_PODMAN))
    return `Podman ${version.Version} is too old to build the images. Upgrade it to ${OLDEST_PODMAN} or later.`;
  if (isBefore(version.ApiVersion, OLDEST_API))
    return `The engine speaks API ${version.ApiVersion}, and ${OLDEST_API} is needed. Upgrade to Docker 20.10 or later.`;
  if (hasContainerdStore(info) && isBefore(version.Version, OLDEST_WITH_CONTAINERD_STORE))
    return `Docker ${version.Version} cannot build the images while it uses the containerd image store. Upgrade it to ${OLDEST_WITH_CONTAINERD_STORE} or later, or turn that store off.`;
}

function missingLimits(info: Info): string | undefined {
  const isRootless = info.Rootless || info.SecurityOptions?.includes("name=rootless");
  // Podman then reports what the kernel can do, and ignores every limit all the same.
  const hasNoCgroup = isRootless && info.CgroupVersion === "1";
  const missing = Object.entries(LIMITS).flatMap(([key, name]) =>
    hasNoCgroup || !info[key as keyof typeof LIMITS] ? name : [],
  );
  if (missing.length === 0) return undefined;
  const remedy = isRootless
    ? "It is rootless, so it needs cgroup v2, with the memory, cpu and pids controllers delegated to your user."
    : "Enable the kernel's memory, cpu and pids controllers.";
  return `The engine cannot limit a sandbox's ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(missing)}. ${remedy}`;
}
