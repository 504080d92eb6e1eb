import { matchesOfficially, pythonFloat, SEPARATOR } from "./official.ts";

/** Longer than this, an answer is an explanation. */
const MAX_LENGTH = 2000;
const SMALL_NUMBERS =
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty".split(
    " ",
  );
const QUANTITY =
  /^(?:about |approximately |~ ?)?(?<sign>[+-]?)(?:\p{Sc}|usd|eur|gbp)? ?(?<digits>-?(?:\d{1,3}(?:[, ]\d{3})+|\d+)(?:\.\d+)?|\.\d+) ?(?<unit>[\p{L}\p{Sc}%°][\p{L}\p{Sc}%°/. -]*(?:\^?[23])?)?$/u;
/** These change the number or hedge it, so they are no unit. */
const NOT_A_UNIT = /\b(hundred|thousand|[mb]illion|trillion|dozen|or|to|not|less|more)s?\b/;

/** The official verdict, or the same thing with a unit or in another format. It forgives no other value or order. */
export function matchesLeniently(answer: string, truth: string): boolean {
  if (matchesOfficially(answer, truth)) return true;
  if (answer.length > MAX_LENGTH) return false;
  const [given, wanted] = [plain(answer), plain(truth)];
  if (isSameItem(given, wanted)) return true;
  if (!SEPARATOR.test(wanted)) return false;
  const expected = wanted.split(SEPARATOR).map(plain);
  return [SEPARATOR, /[,;] /, /[,;] ?(?:and )?| and /].some((separator) => {
    const items = given.split(separator).map(plain);
    return items.length === expected.length && expected.every((item, index) => isSameItem(items[index] ?? "", item));
  });
}

function isSameItem(given: string, wanted: string): boolean {
  const [actual, expected] = [quantityOf(given), quantityOf(wanted)];
  if (expected && actual) {
    const unitsAgree = !expected.unit || !actual.unit || expected.unit === actual.unit;
    return actual.value === expected.value && unitsAgree;
  }
  // Without their punctuation, 1.5 and 15 would be the same.
  const digitsOf = (text: string) => text.match(/\d+/g)?.join(" ");
  return (
    !expected && wordsOf(wanted) !== "" && wordsOf(given) === wordsOf(wanted) && digitsOf(given) === digitsOf(wanted)
  );
}

function quantityOf(text: string): { value: number; unit: string } | undefined {
  const spelt = text.replace(/^[a-z]+\b(?!-)/, (word) =>
    SMALL_NUMBERS.includes(word) ? String(SMALL_NUMBERS.indexOf(word)) : word,
  );
  const { sign = "", digits, unit = "" } = QUANTITY.exec(spelt)?.groups ?? {};
  const value = pythonFloat(digits ? sign + digits.replace(/[, ]/g, "") : spelt);
  return value === undefined || NOT_A_UNIT.test(unit) ? undefined : { value, unit: wordsOf(unit) };
}

function plain(text: string): string {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f\p{Cf}]/gu, "")
    .replace(/[−–]/g, "-")
    .replace(/\s+/g, " ")
    .replace(/^[ "'“‘[(*`]+|[ "'”’\])*`.,!]+$/g, "");
}

function wordsOf(text: string): string {
  return text.replace(/^(the|an?) /, "").replace(/[\p{P}\s]/gu, "");
}
