const MONTH = String.raw`(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?`;
const WEEKDAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:s|r|rs|nes|ur)?(?:day)?";
const DAY = String.raw`\d{1,2}(?:st|nd|rd|th)?`;
const CLOCK = String.raw`\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[AaPp][Mm]\b)?(?:Z| ?[+-]\d\d:?\d\d)?`;
const UNIT = "(?:[nuµm]?s|secs?|(?:milli)?seconds?)";

/** Moments and lengths of time, which differ whenever anything is done again. */
const TIMES = anyOf([
  String.raw`(?<!\d)\d{4}[-/]\d\d[-/]\d\d(?:[T _]${CLOCK}|[T_-]\d\d-?\d\d-?\d\d)?(?!\d)`,
  String.raw`(?<!\d)20\d\d[01]\d[0-3]\d(?:[T_-]?\d{6})?(?!\d)`,
  String.raw`\b\d{1,2}[/.]\d{1,2}[/.]20\d\d\b`,
  String.raw`\b(?:${WEEKDAY},? )?(?:${MONTH} ${DAY}|${DAY}[ /-]${MONTH})(?:,? ${CLOCK}(?: [A-Z]{3,4}\b)?)?(?:,?[ /-]\d{4})?\b`,
  String.raw`\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b`,
  String.raw`(?<!\d)${CLOCK}(?!\d)`,
  String.raw`(?<![\d.])(?:1[6-9]|2[01])\d{8}(?:\d{3}){0,3}(?:\.\d{1,9})?(?!\d)`,
  String.raw`(?<![\w.])(?:\d{1,4}m ?)?\d{1,9}(?:\.\d{1,9})? ?${UNIT}\b`,
  String.raw`(?<=(?:[Dd]uration|[Ee]lapsed|time)\w{0,10}\\?"?[:=] ?)\d[\d.e-]{0,24}`,
  String.raw`(?<![\w.])\d{1,9}(?:\.\d{1,9})? ?(?:[kKMG]i?B|it)/s\b`,
]);

/** Names that a system makes up anew each time. */
const NAMES = anyOf([
  String.raw`\b[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}\b`,
  String.raw`\b0x[\da-f]{8,16}\b`,
  // Not before two spaces, where it is a checksum of a file's content.
  String.raw`(?<![^\W_])(?=[\da-f]{0,63}[a-f])[\da-f]{7,64}(?![^\W_]|\t)`,
  String.raw`(?<=\b(?:tmp|temp)[._-])[^\W_]{6,12}\b|(?<=/tmp)\w{8}\b`,
  String.raw`(?<=/tmp/[\w./-]{0,80}[._-])(?=[a-z]{0,11}[A-Z\d])[^\W_]{6,12}\b`,
  String.raw`(?<=\b[a-z]{2,10}_)(?=[a-z]{0,39}[A-Z\d])[^\W_]{12,40}\b`,
  String.raw`(?<=\b(?:p?pid|P?PID|PGID|[Pp]rocess|[Ss]ession|[Cc]hunk|[Ii]node)(?:[ _]?(?:ID|[Ii]d))?\\?"?[:= ] ?)\d[\da-f]{0,9}\b`,
  String.raw`(?<=\bChunk ID: )\w{1,12}`,
  String.raw`(?<=\b(?:localhost|127\.0\.0\.1):)[3-6]\d{4}\b`,
]);

/** All digits, as a short commit or a container's name is now and then. */
const DIGITS_ONLY = /(?<![^\W_])\d{7,12}(?![^\W_])/g;
const CHECKSUM = /^([\da-f]{32,128}) [ *]/gm;
const NAME = "\0name";

export interface Difference {
  recorded: string;
  now: string;
}

/** Where a text first differs from the recorded one, times and made-up names aside. Nothing if it does not. */
export function differenceBetween(recorded: string, now: string): Difference | undefined {
  if (recorded === now) return undefined;
  const [before, after] = [linesOf(recorded), linesOf(now)];
  const isSame = (a: Line | undefined, b: Line | undefined) => Boolean(a && b && areAlike(a.steady, b.steady));
  while (isSame(before.at(-1), after.at(-1))) for (const lines of [before, after]) lines.pop();
  const first = (before.length > after.length ? before : after).findIndex((_, at) => !isSame(before[at], after[at]));
  if (first < 0) return undefined;
  const [was, is] = [before.slice(first), after.slice(first)];
  return areSamePaths(was, is) ? undefined : excerpts(textOf(was), textOf(is));
}

/** The made-up names in a recorded text that are not in today's. */
export function namesGone(recorded: string, now: string): string[] {
  if (recorded === now) return [];
  const present = new Set(now.match(NAMES));
  return [...new Set(recorded.match(NAMES))].filter((name) => !present.has(name));
}

/** From 0 to 1, by the words that two texts share. */
export function likeness(one: string, other: string): number {
  const [a, b] = [one, other].map((text) => new Set(text.split(/\s+/))) as [Set<string>, Set<string>];
  return a.intersection(b).size / a.union(b).size;
}

interface Line {
  text: string;
  steady: string;
}

function linesOf(text: string): Line[] {
  // Many harnesses wrap a command's output in JSON.
  return text
    .split(/\n|\\n/)
    .filter((line) => line.trim())
    .map((line) => ({ text: line, steady: steadied(line) }));
}

function steadied(line: string): string {
  const spaced = line.replace(CHECKSUM, "$1\t").replace(/ +/g, " ").trim();
  return spaced.replace(NAMES, NAME).replace(TIMES, "\0time");
}

function areAlike(one: string, other: string): boolean {
  const countNames = (text: string) => text.split(NAME).length;
  if (countNames(one) === countNames(other)) return one === other;
  return one.replace(DIGITS_ONLY, NAME) === other.replace(DIGITS_ONLY, NAME);
}

/** A file system lists a folder in no fixed order, and a search reports files as it finishes them. */
function areSamePaths(one: Line[], other: Line[]): boolean {
  const sorted = (lines: Line[]) => JSON.stringify(lines.map(({ steady }) => steady).sort());
  return one.some(({ steady }) => /\w\/\w|\.\/|\w\.[a-z]{1,5}\b/.test(steady)) && sorted(one) === sorted(other);
}

function textOf(lines: Line[]): string {
  return lines.map(({ text }) => text).join("\n");
}

const EXCERPT_LENGTH = 500;
const LEAD_LENGTH = 100;

export function excerpts(recorded: string, now: string): Difference {
  let shared = 0;
  while (shared < recorded.length && recorded[shared] === now[shared]) shared++;
  const start = Math.max(0, shared - LEAD_LENGTH);
  const end = start + EXCERPT_LENGTH;
  const cut = (text: string) => `${start > 0 ? "…" : ""}${text.slice(start, end)}${text.length > end ? "…" : ""}`;
  return { recorded: cut(recorded), now: cut(now) };
}

/** Every repetition in these is bounded, so that no text can make matching slow. */
function anyOf(patterns: string[]): RegExp {
  return new RegExp(patterns.join("|"), "g");
}
