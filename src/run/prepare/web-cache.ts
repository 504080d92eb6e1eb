import type { CacheSettings } from "../../gateway/web/cache.ts";
import type { Grants } from "../../plan/grants.ts";
import type { PlanRecord } from "../../results/records.ts";
import type { RunFolder } from "../../results/run-folder.ts";
import { InputError } from "../../support/errors.ts";

/** The cache opens nothing up, so unlike the grants beside it, it is remembered. */
export function withRememberedCache(grants: Grants | undefined, saved: PlanRecord | undefined): Grants | undefined {
  return saved?.grants?.webCache ? { ...grants, webCache: true } : grants;
}

/** Digests alone would let filters run some tasks with the cache and others without. */
export function requireSameCache(saved: PlanRecord, next: PlanRecord): void {
  const wasOn = saved.grants?.webCache ?? false;
  if (wasOn === (next.grants?.webCache ?? false) || !saved.grants?.allowNetwork) return;
  throw new InputError(
    `The run "${saved.run}" got results ${wasOn ? "with" : "without"} --web-cache. ` +
      `${wasOn ? "Give it" : "Leave it out"} to resume, or start a new run with another --name.`,
  );
}

export function cacheSettingsOf({ webCache, allowEnv = [] }: Grants, folder: RunFolder): CacheSettings | undefined {
  return webCache
    ? { folder: folder.webCachePath, secrets: allowEnv.map((name) => process.env[name] ?? "") }
    : undefined;
}
