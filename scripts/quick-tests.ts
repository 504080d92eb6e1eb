/**
 * Runs every test with Docker and Chromium set to a path that does not exist, and skips each that fails for want of
 * it. So there is no list of them to go stale. A file whose top level or hook needs either is skipped whole.
 */
import { availableParallelism } from "node:os";
import { relative } from "node:path";
import { type EventData, run } from "node:test";
import type { TestEvent } from "node:test/reporters";
import { inspect } from "node:util";
import { LEFT_OUT } from "../tests/support/left-out.ts";

const counts = { passed: 0, failed: 0, skipped: 0 };
const failures: EventData.TestFail[] = [];
/** What each file said outside any test. */
const remarks = new Map<string, string>();

const nameOf = (file = ".") => relative(".", file);

/** Nothing, for one that only follows from the failure of its suite or of a test within it. */
function explanationOf({ details: { error }, file, nesting }: EventData.TestFail): string | undefined {
  const { failureType, cause = error } = error as Error & { failureType?: string };
  if (failureType === "subtestsFailed" || (failureType === "cancelledByParent" && nesting > 0)) return undefined;
  const isOutsideTest = failureType === "hookFailed" || "exitCode" in error;
  return `${(isOutsideTest && remarks.get(nameOf(file))) || ""}${inspect(cause, { depth: 6 })}`;
}

Object.assign(process.env, { DOCKER_HOST: `unix://${LEFT_OUT}`, CHROMIUM: LEFT_OUT });
// A test that stops halfway may leave a server open, so each file is ended after its last test.
const events = run({ globPatterns: process.argv.slice(2), concurrency: availableParallelism(), forceExit: true });

for await (const { type, data } of events as AsyncIterable<TestEvent>) {
  if (type === "test:stderr" || type === "test:diagnostic") {
    remarks.set(nameOf(data.file), `${remarks.get(nameOf(data.file)) ?? ""}${data.message.trimEnd()}\n`);
  } else if (type === "test:fail") {
    failures.push(data);
  } else if (type === "test:pass" && data.details.type !== "suite") {
    counts[data.skip ? "skipped" : "passed"]++;
    if (!data.skip) console.log(`✔ ${data.name}`);
  }
}

for (const failure of failures) {
  const explanation = explanationOf(failure);
  if (explanation === undefined) continue;
  const isSkipped = explanation.includes(LEFT_OUT);
  counts[isSkipped ? "skipped" : "failed"]++;
  if (!isSkipped) console.log(`\n✖ ${failure.name} (${nameOf(failure.file)}:${failure.line})\n${explanation}`);
}
console.log(`\n${counts.passed} passed, ${counts.failed} failed, ${counts.skipped} skipped.`);
if (counts.failed > 0 || counts.passed + counts.skipped === 0) process.exitCode = 1;
