import { isAbsolute } from "node:path";
import type { Harness } from "../catalog/harness.ts";
import { isWithin, realOf } from "../catalog/own-folder.ts";
import type { Grants } from "./grants.ts";

/** The folder or private repository that a harness takes its agent from, if that needs a grant and has none. */
export function ungrantedSource({ agent }: Harness, { allowRead = [] }: Grants): string | undefined {
  const source = agent?.guardedSource;
  if (!source) return undefined;
  const covers = (granted: string) => granted === source || (isAbsolute(source) && isWithin(realOf(granted), source));
  return allowRead.some(covers) ? undefined : source;
}
