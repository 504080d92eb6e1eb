import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import { join } from "node:path";
import { toJson } from "../support/atomic-file.ts";
import { MATRIX_VERSION } from "../support/version.ts";

const AUDIT_FOLDER = "audit";

export interface AuditEvent {
  event: "started" | "ended" | "granted" | "run_refused" | "task_refused" | "connection_refused";
  /** What was granted or refused, or how the command ended. */
  subject?: string;
  detail?: string;
  unit?: string;
}

export const AUDIT_COLUMNS = {
  time: "TIMESTAMP",
  command: "VARCHAR",
  run: "VARCHAR",
  event: "VARCHAR",
  subject: "VARCHAR",
  detail: "VARCHAR",
  unit: "VARCHAR",
  user: "VARCHAR",
  host: "VARCHAR",
  version: "VARCHAR",
  invocation: "VARCHAR",
};

/**
 * What one command did, a line for each event. It has a file of its own, so that two at once need no lock even on a
 * network's file system, and it only ever appends, so that a kill costs at most the line being written.
 */
export class AuditTrail {
  readonly #folder: string;
  readonly #path: string;
  readonly #common: object;

  constructor(resultsPath: string, command: string, run: string | undefined) {
    const invocation = randomUUID();
    this.#folder = join(resultsPath, AUDIT_FOLDER);
    this.#path = join(this.#folder, `${new Date().toISOString().replace(/[-:]|\..*/g, "")}-${invocation}.jsonl`);
    this.#common = { command, run, user: userName(), host: hostname(), version: MATRIX_VERSION, invocation };
  }

  append(events: readonly AuditEvent[]): void {
    const time = new Date().toISOString();
    mkdirSync(this.#folder, { recursive: true });
    appendFileSync(this.#path, events.map((event) => `${toJson({ time, ...event, ...this.#common })}\n`).join(""));
  }
}

export function auditPaths(resultsPath: string): string[] {
  const folder = join(resultsPath, AUDIT_FOLDER);
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names.filter((name) => name.endsWith(".jsonl")).map((name) => join(folder, name));
}

/** A line that a kill or a full disk left unfinished is passed over. */
export function readAudit(resultsPath: string): object[] {
  const lines = auditPaths(resultsPath).flatMap((path) => readFileSync(path, "utf8").split("\n"));
  return lines.flatMap((line) => {
    try {
      return [JSON.parse(line)];
    } catch {
      return [];
    }
  });
}

/** In a container, a user often has no name. */
function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}
