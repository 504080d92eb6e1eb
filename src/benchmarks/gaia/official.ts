// GAIA's scorer is written in Python, whose ideas of a number and of white space differ from JavaScript's.

const SPACE = String.raw`\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000`;
const SPACES = new RegExp(`[${SPACE}]`, "g");
/** `float()` skips the same, but for the ASCII separators. */
const PADDING = `[${SPACE.replace(String.raw`\x1c-`, "")}]*`;
const DIGITS = String.raw`\d+(?:_\d+)*`;
const FLOAT = new RegExp(
  String.raw`^${PADDING}([+-]?)(?:((?:${DIGITS}(?:\.(?:${DIGITS})?)?|\.${DIGITS})(?:e[+-]?${DIGITS})?)|(inf(?:inity)?)|nan)${PADDING}$`,
  "i",
);
const ASCII_PUNCTUATION = /[!-/:-@[-`{-~]/g;
export const SEPARATOR = /[,;]/;

/** The official verdict. The truth alone decides whether numbers, lists or words are compared. */
export function matchesOfficially(answer: string, truth: string): boolean {
  if (pythonFloat(truth) !== undefined) return matchesItem(answer, truth);
  if (!SEPARATOR.test(truth)) return squeezed(answer, ASCII_PUNCTUATION) === squeezed(truth, ASCII_PUNCTUATION);
  const [given, wanted] = [answer.split(SEPARATOR), truth.split(SEPARATOR)];
  return given.length === wanted.length && wanted.every((item, index) => matchesItem(given[index] ?? "", item));
}

function matchesItem(answer: string, truth: string): boolean {
  const number = pythonFloat(truth);
  if (number === undefined) return squeezed(answer) === squeezed(truth);
  return (pythonFloat(answer.replace(/[$%,]/g, "")) ?? Infinity) === number;
}

function squeezed(text: string, alsoDropped?: RegExp): string {
  const lowered = text.replace(SPACES, "").toLowerCase();
  return alsoDropped ? lowered.replace(alsoDropped, "") : lowered;
}

/** Nothing where Python's `float` would raise an error. */
export function pythonFloat(text: string): number | undefined {
  const [whole, sign, digits, infinite] = FLOAT.exec(text.replace(/(?![0-9])\p{Nd}/gu, asciiDigit)) ?? [];
  if (whole === undefined) return undefined;
  return (sign === "-" ? -1 : 1) * (digits ? Number(digits.replaceAll("_", "")) : infinite ? Infinity : NaN);
}

/** Unicode lays each script's digits out in a row from 0 to 9. */
function asciiDigit(digit: string): string {
  const code = digit.codePointAt(0) ?? 0;
  let before = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(code - before - 1))) before++;
  return String(before % 10);
}
