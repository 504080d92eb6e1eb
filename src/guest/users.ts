import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { GUEST_DIR } from "../sandbox/layout.ts";

export interface Account {
  uid: number;
  gid: number;
  /** The others that list it as a member. */
  groups: number[];
  home: string;
}

/**
 * Node.js drops the further groups of a child that it starts as another user, so this script becomes the user and then the
 * command. The command's variables come with a prefix, so that they do not act on it. Handling a signal undoes Node.js's
 * ignoring it, which the command would inherit.
 */
const BECOME = `const { uid, gid, groups } = JSON.parse(process.argv[1]);
const env = Object.entries(process.env).flatMap(([name, value]) => (name[0] === "_" ? [[name.slice(1), value]] : []));
for (const signal of ["SIGPIPE", "SIGXFSZ"]) process.on(signal, () => {});
process.setgroups([gid, ...groups]);
process.setgid(gid);
process.setuid(uid);
process.execve(process.argv[2], process.argv.slice(2), Object.fromEntries(env));`;

/** Reads a user as Docker's `USER` does, from the task image's own account files. */
export function findAccount(userAndGroup: string | undefined): Account {
  const [user = "0", group] = (userAndGroup || "0").split(":");
  const [name, , uid = user, ownGid = "0", , home] = findEntry("/etc/passwd", user) ?? [];
  const gid = group === undefined ? ownGid : (findEntry("/etc/group", group)?.[2] ?? group);
  if (!/^\d+$/.test(uid + gid)) throw new Error(`the image has no user "${userAndGroup}"`);
  const memberships =
    name && group === undefined ? entriesOf("/etc/group").filter((entry) => entry[3]?.split(",").includes(name)) : [];
  const groups = memberships.map(([, , id]) => Number(id)).filter(Number.isInteger);
  return { uid: Number(uid), gid: Number(gid), groups, home: home ?? (uid === "0" ? "/root" : "/") };
}

export function spawnAs(account: Account, [file = "", ...args]: string[], cwd: string, env: Record<string, string>) {
  const { uid, gid, groups } = account;
  const stdio: ["ignore", "pipe", "pipe"] = ["ignore", "pipe", "pipe"];
  // Root needs no group to open a file, and the guest's own chores must start even when threads cannot.
  if (groups.length === 0 || uid === 0) return spawn(file, args, { cwd, env, uid, gid, stdio });
  const prefixed = Object.fromEntries(Object.entries(env).map(([name, value]) => [`_${name}`, value]));
  const script = ["--no-warnings", "-e", BECOME, "--", JSON.stringify(account), file, ...args];
  return spawn(`${GUEST_DIR}/bin/matrix-guest`, script, { cwd, env: prefixed, stdio });
}

function findEntry(path: string, nameOrId: string): string[] | undefined {
  return entriesOf(path).find(([name, , id]) => name === nameOrId || id === nameOrId);
}

function entriesOf(path: string): string[][] {
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
  return lines.map((line) => line.split(":"));
}
