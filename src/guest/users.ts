import { existsSync, readFileSync } from "node:fs";

export interface Account {
  uid: number;
  gid: number;
  home: string;
}

/** Reads a user as Docker's `USER` does, from the task image's own account files. */
export function findAccount(userAndGroup: string | undefined): Account {
  const [user = "0", group] = (userAndGroup || "0").split(":");
  const [, , uid = user, ownGid = "0", , home] = findEntry("/etc/passwd", user) ?? [];
  const gid = group === undefined ? ownGid : (findEntry("/etc/group", group)?.[2] ?? group);
  if (!/^\d+$/.test(uid + gid)) throw new Error(`the image has no user "${userAndGroup}"`);
  return { uid: Number(uid), gid: Number(gid), home: home ?? (uid === "0" ? "/root" : "/") };
}

function findEntry(path: string, nameOrId: string): string[] | undefined {
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
  return lines.map((line) => line.split(":")).find(([name, , id]) => name === nameOrId || id === nameOrId);
}
