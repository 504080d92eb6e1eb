import { randomUUID } from "node:crypto";
import { existsSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { digestOf } from "./digest.ts";

const PID_NAMESPACE = "/proc/self/ns/pid";

/** Where a process id means the same process as it does here. */
const PLACE = digestOf([hostname(), existsSync(PID_NAMESPACE) && readlinkSync(PID_NAMESPACE)]).slice(0, 8);

/** A unique part of a file's name that tells which process writes it. */
export function writerName(): string {
  return `${PLACE}_${process.pid}_${randomUUID()}`;
}

/** False if it cannot be known, as for a file that another machine writes to a shared folder. */
export function isWriterDead(fileName: string): boolean {
  const pid = fileName.match(`${PLACE}_(\\d+)_`)?.[1];
  try {
    if (pid) process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
