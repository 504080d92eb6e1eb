/** Done by the guest itself, because a shell for each change would be much of a small unit's cost. */
import { chmodSync, chownSync, lstatSync, mkdirSync, readdirSync, rmdirSync, unlinkSync } from "node:fs";
import type { FolderChanges } from "./protocol.ts";
import { findAccount } from "./users.ts";

const SLASH = Buffer.from("/");

/** Does all that it can. An agent may have put anything at these paths, and what it gets from that is its own doing. */
export function changeFolders({ remove = [], make = [] }: FolderChanges): void {
  for (const path of remove) removeTree(Buffer.from(path));
  for (const { path, owner, mode } of make) {
    const account = owner === undefined ? undefined : findAccount(owner);
    ifPossible(() => {
      mkdirSync(path, { recursive: true });
      if (account) chownSync(path, account.uid, account.gid);
      if (mode !== undefined) chmodSync(path, mode);
    });
  }
}

/** `rmSync` stops at the first thing that it cannot remove, behind which an agent could leave a reward. */
function removeTree(path: Buffer): void {
  ifPossible(() => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return;
    if (!stats.isDirectory()) return unlinkSync(path);
    for (const name of readdirSync(path, "buffer")) removeTree(Buffer.concat([path, SLASH, name]));
    rmdirSync(path);
  });
}

function ifPossible(change: () => void): void {
  try {
    change();
  } catch {
    // Such as a mount point, a read-only folder, or a path that is too long.
  }
}
