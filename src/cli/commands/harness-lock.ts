import { lockHarnesses } from "../../library/harnesses.ts";
import type { BuildGrants } from "../../plan/grants.ts";
import { EXIT } from "../exit-codes.ts";

export default async function harnessLock(names: string[], grants: BuildGrants): Promise<number> {
  await lockHarnesses(".", names, {
    grants,
    onResolving: (harness) => console.error(`Resolving ${harness}…`),
    onWritten: (path) => console.log(path),
  });
  return EXIT.ok;
}
