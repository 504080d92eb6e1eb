/** Instances list their tests by the names that SWE-bench's own parsers give them, oddities included. */
import type { LogFormat } from "./names.ts";

export type Report = [test: string, status: string];

type LineReader = (line: string) => Report | undefined;

const MAX_LINE_LENGTH = 10_000;
const LEADING_STATUS = /^(FAILED|PASSED|SKIPPED|ERROR|XFAIL)/;
const TRAILING_STATUS = /(FAILED|PASSED|SKIPPED|ERROR|XFAIL)$/;
/** The words by which other runners say the same. */
const STATUSES: Record<string, string> = {
  ok: "PASSED",
  OK: "PASSED",
  PASS: "PASSED",
  F: "FAILED",
  FAIL: "FAILED",
  E: "ERROR",
  SKIP: "SKIPPED",
  skipped: "SKIPPED",
};

const wordsOf = (line: string) => line.trim().split(/\s+/);
const isSkipCount = (status: string, name: string) => status === "SKIPPED" && /^\[\d+\]$/.test(name);

function matching(pattern: RegExp): LineReader {
  return (line) => {
    const { test, status = "FAILED" } = pattern.exec(line.trim())?.groups ?? {};
    return test ? [test, STATUSES[status] ?? status] : undefined;
  };
}

const pytest: LineReader = (line) => {
  if (!LEADING_STATUS.test(line)) return undefined;
  const [status = "", name] = wordsOf(line.startsWith("FAILED") ? line.replaceAll(" - ", " ") : line);
  return name && !isSkipCount(status, name) ? [name, status] : undefined;
};

/** A parameter that is a path keeps only its last part. */
const pytestOptions: LineReader = (line) => {
  const report = pytest(line);
  const [, name, option] = /^(.*?)\[(.*)\]/.exec(report?.[0] ?? "") ?? [];
  if (!report || option === undefined) return report;
  return [`${name}[${/^\/(?!\/)[^*]*$/.test(option) ? option.slice(option.lastIndexOf("/")) : option}]`, report[1]];
};

/** Names may hold spaces, lines may be coloured, and older versions put the status last. */
const pytestV2: LineReader = (coloured) => {
  const line = coloured.replace(/\[\d+m|[^ -\u{10ffff}]/gu, "");
  if (LEADING_STATUS.test(line)) {
    const [status = "", ...name] = wordsOf(line.startsWith("FAILED") ? (line.split(" - ")[0] ?? "") : line);
    return name[0] && !isSkipCount(status, name[0]) ? [name.join(" "), status] : undefined;
  }
  const words = TRAILING_STATUS.test(line) ? wordsOf(line) : [];
  return words.length > 1 ? [words.slice(0, -1).join(" "), words.at(-1) ?? ""] : undefined;
};

const seabornPass = matching(/^(?<test>\S+) +(?<status>PASSED) /);
const sympyResult = matching(/^(?<test>test_\S*)(?: .*)? (?<status>E|F|ok)$/);
const sympyFailure = matching(/^_* (?<test>\S+\.py:\S*) _*$/);
const djangoResult = matching(/^(?<test>.*) \.\.\. {1,2}(?<status>ok|OK|FAIL|ERROR)$/);
const djangoSkip = matching(/^(?<test>.*?) \.\.\. (?<status>skipped)/);
const djangoFailure = matching(/^(?<status>FAIL|ERROR):\s+(?<test>\S+)/);

/** What a test prints can push its "ok" to a later line. */
function django(): LineReader {
  const wrappedName = "--version is equivalent to version";
  let latest: string | undefined;
  return (raw) => {
    const line = raw.trim().replace(/^Applying sites\.0002_alter_domain_unique\.\.\.(?=test_no_migrations)/, "");
    if (line.includes(" ... ")) latest = line.split(" ... ")[0];
    const report = djangoResult(line) ?? djangoSkip(line) ?? djangoFailure(line);
    if (report) return report;
    if (line.includes(wrappedName)) return [wrappedName, "PASSED"];
    return latest !== undefined && line.startsWith("ok") ? [latest, "PASSED"] : undefined;
  };
}

const READERS: Record<LogFormat, () => LineReader> = {
  pytest: () => pytest,
  pytest_options: () => pytestOptions,
  pytest_v2: () => pytestV2,
  matplotlib: () => (line) => pytest(line.replaceAll("MouseButton.LEFT", "1").replaceAll("MouseButton.RIGHT", "3")),
  seaborn: () => (line) => (/^(FAILED|PASSED)/.test(line) ? pytest(line) : seabornPass(line)),
  django,
  sympy: () => (line) => sympyResult(line) ?? sympyFailure(line),
  gotest: () => matching(/^--- (?<status>PASS|FAIL|SKIP): (?<test>.+) \(.+\)$/),
  cargo: () => matching(/^test\s+(?<test>\S+)\s+\.\.\.\s+(?<status>ok|FAILED)$/),
};

/** Every result in a log, in order. A test may have several. */
export function readLog(format: LogFormat, log: string): Report[] {
  const read = READERS[format]();
  return log
    .split(/\r\n?|\n/)
    .map((line) => read(line.slice(0, MAX_LINE_LENGTH)))
    .filter((report) => report !== undefined);
}
