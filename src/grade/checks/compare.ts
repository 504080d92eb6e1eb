import type { Expectation } from "../../catalog/grading/expectation.ts";
import { isObject } from "../../support/json.ts";
import { cleanText } from "../text.ts";

export interface Leniency extends Pick<Expectation, "tolerance" | "ignore_case" | "any_order"> {
  /** In JSON, "12" is not 12. In text and tables it is. */
  typed: boolean;
}

const DIGITS = String.raw`(?:(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,40})(?:\.\d{1,40})?|\.\d{1,40})(?:e[-+]?\d{1,3})?`;
const LONE_NUMBER = new RegExp(`^([-+−]?)[$€£¥]?(${DIGITS})[%.]?$`, "i");
/** A hyphen is a sign only where it joins nothing, unlike in INC-7 or 2024-05. */
const NUMBER_IN_TEXT = new RegExp(String.raw`(?:(?<!\w)([-−])[$€£¥]?)?(?<![\d.])(${DIGITS})(?!\d)`, "gi");

const toNumber = ([, sign, digits = ""]: string[]) =>
  Number(digits.replaceAll(",", "")) * (sign && sign !== "+" ? -1 : 1);

export function numbersIn(text: string): IteratorObject<number> {
  return text.matchAll(NUMBER_IN_TEXT).map(toNumber);
}

export function asNumber(value: unknown, { typed }: Leniency): number | undefined {
  if (typeof value === "number") return value;
  const match = !typed && typeof value === "string" && LONE_NUMBER.exec(value.trim());
  return match ? toNumber(match) : undefined;
}

export function linesOf(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trimEnd() || []);
}

export function isEqual(actual: unknown, expected: unknown, rules: Leniency): boolean {
  if (typeof expected === "number") return isNear(asNumber(actual, rules), expected, rules);
  if (typeof expected === "string")
    return typeof actual === "string" && canonical(actual, rules) === canonical(expected, rules);
  if (Array.isArray(expected)) {
    if (!Array.isArray(actual) || actual.length !== expected.length) return false;
    if (expected.every((item, index) => isEqual(actual[index], item, rules))) return true;
    return (
      rules.any_order === true &&
      !pairUp(expected, actual, (item, other) => isEqual(other, item, rules)).includes(false)
    );
  }
  if (isObject(expected)) {
    const keys = Object.keys(expected);
    if (!isObject(actual) || Object.keys(actual).length !== keys.length) return false;
    return keys.every((key) => Object.hasOwn(actual, key) && isEqual(actual[key], expected[key], rules));
  }
  return !rules.typed && typeof actual === "string"
    ? actual.trim().toLowerCase() === String(expected)
    : actual === expected;
}

/** Equal, except that objects at any depth may have further keys. */
export function hasAtLeast(actual: unknown, expected: unknown, rules: Leniency): boolean {
  if (!isObject(expected) || !isObject(actual)) return isEqual(actual, expected, rules);
  return Object.entries(expected).every(
    ([key, value]) => Object.hasOwn(actual, key) && hasAtLeast(actual[key], value, rules),
  );
}

export function contains(actual: unknown, needle: unknown, rules: Leniency): boolean {
  if (Array.isArray(actual)) return actual.some((item) => hasAtLeast(item, needle, rules));
  if (isObject(actual))
    return typeof needle === "string" ? Object.hasOwn(actual, needle) : hasAtLeast(actual, needle, rules);
  if (typeof needle === "number") return numbersIn(String(actual)).some((number) => isNear(number, needle, rules));
  return fold(String(actual), rules).includes(fold(cleanText(String(needle)), rules));
}

/** Which of `wanted` get a partner of their own, pairing as many as possible (Kuhn's matching). */
export function pairUp<Wanted, Offered>(
  wanted: readonly Wanted[],
  offered: readonly Offered[],
  fits: (wanted: Wanted, offered: Offered) => boolean,
): boolean[] {
  const partners = new Map<number, Wanted>();
  const place = (item: Wanted, tried: Set<number>): boolean => {
    let index = offered.findIndex((offer, at) => !partners.has(at) && fits(item, offer));
    if (index < 0) {
      index = offered.findIndex(
        (offer, at) =>
          partners.has(at) && !tried.has(at) && fits(item, offer) && place(partners.get(at) as Wanted, tried.add(at)),
      );
    }
    if (index >= 0) partners.set(index, item);
    return index >= 0;
  };
  return wanted.map((item) => place(item, new Set()));
}

function isNear(actual: number | undefined, expected: number, { tolerance = 0 }: Leniency): boolean {
  if (actual === undefined) return false;
  const allowed = typeof tolerance === "number" ? tolerance : (Math.abs(expected) * Number.parseFloat(tolerance)) / 100;
  // 0.1 + 0.2 is 0.3, and 1.01 is within 0.01 of 1; but no slack may reach the next whole number.
  const rounding = Math.min(4 * Number.EPSILON * Math.max(Math.abs(actual), Math.abs(expected)), 1e-3);
  return Math.abs(actual - expected) <= allowed + rounding;
}

function canonical(text: string, rules: Leniency): string {
  const folded = fold(cleanText(text), rules);
  if (rules.typed) return folded;
  const trimmed = folded.trim();
  const lines = rules.any_order ? linesOf(trimmed).sort() : trimmed.split("\n").map((line) => line.trimEnd());
  return lines.join("\n");
}

function fold(text: string, { ignore_case }: Leniency): string {
  return ignore_case ? text.toLowerCase() : text;
}
