/**
 * A line for each record that a run saves, so that a query during the run reads one file rather than thousands. It is
 * derived: a line counts only while its record is the very file that it describes, and a record with no line is read.
 */
import { appendFileSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename } from "node:path";
import { toJson } from "../support/atomic-file.ts";
import type { AttemptRecord, GradeRecord } from "./records.ts";
import { STATUS_RULES } from "./status.ts";
import { type Summary, summaryOf } from "./summary.ts";

const journalPath = (runPath: string) => `${runPath}/journal-${STATUS_RULES}.jsonl`;

/** With its time, because a record that someone deletes comes back under the same name on the next resume. */
export function recordVersion(path: string, file = basename(path)): string {
  return `${file} ${statSync(path).mtimeMs}`;
}

export function addToJournal(runPath: string, recordPath: string, record: AttemptRecord | GradeRecord): void {
  try {
    appendFileSync(journalPath(runPath), `${toJson([recordVersion(recordPath), summaryOf(record)])}\n`);
  } catch {
    // The record is saved, and that is all that counts.
  }
}

/** By the version of each record. */
export function readJournal(runPath: string): Map<string, Summary> {
  const summaries = new Map<string, Summary>();
  let bytes: Buffer;
  try {
    bytes = readFileSync(journalPath(runPath));
  } catch {
    return summaries;
  }
  for (let start = 0, end = bytes.indexOf(10); end >= 0; start = end + 1, end = bytes.indexOf(10, start)) {
    try {
      const line = JSON.parse(bytes.toString("utf8", start, end));
      summaries.set(line[0], line[1]);
    } catch {
      // A kill or a full disk cut the line short.
    }
  }
  return summaries;
}

/** Once a snapshot holds what it did. */
export function removeJournal(runPath: string): void {
  rmSync(journalPath(runPath), { force: true });
}
