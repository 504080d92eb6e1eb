import { existsSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Harness } from "../catalog/harness.ts";
import { isWithin } from "../catalog/links.ts";
import type { Grants } from "./grants.ts";

/** The folder of this host that a harness takes its agent from, unless it is the harness's own or has been granted. */
export function ungrantedFolder({ agent }: Harness, { allowRead = [] }: Grants): string | undefined {
  if (!agent) return undefined;
  const own = dirname(agent.definedIn);
  const folder = agent.git ? localRepository(agent.git, own) : agent.hostFolder;
  return folder && [own, ...allowRead].some((granted) => isWithin(realOf(granted), folder)) ? undefined : folder;
}

function localRepository(address: string, harnessFolder: string): string | undefined {
  if (/^file:/i.test(address)) return realOf(fileURLToPath(address.replace(/^file:\/\/[^/]*/i, "file://")));
  return /^[^/]+:/.test(address) ? undefined : realOf(resolve(harnessFolder, address));
}

function realOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : resolve(path);
}
