import { quote } from "shlex";

/** Controls, and the marks that reorder or break lines. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function escaped(character: string): string {
  return SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** One line that a terminal shows and does not obey. */
export function printableLine(text: string): string {
  return text.replace(UNPRINTABLE, escaped);
}

/** The same, with its line breaks and tabs. */
export function printableText(text: string): string {
  return text.replace(/\r\n/g, "\n").replace(UNPRINTABLE, (found) => ("\n\t".includes(found) ? found : escaped(found)));
}

/** A heading, and then text that is set off from it, so that none of it can pass for a heading. */
export function quoted(heading: string, text: string): string[] {
  const shown = printableText(text).trimEnd();
  return [printableLine(heading), ...(shown ? shown.split("\n").map((line) => `  │ ${line}`) : [])];
}

/** JSON of the same data, in which the controls that `JSON.stringify` lets through are escaped too. */
export function printableJson(data: unknown, indent?: number): string {
  return printableText(JSON.stringify(data, null, indent));
}

/** Text that Markdown shows as written: no markup, HTML, link, formula or mention. */
export function markdownText(text: string): string {
  return printableLine(text)
    .replace(/[\\`*[\]|~$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|^[#>]|^[-+](?= )|:(?=\/\/)|(?<=www)\./giu, "\\$&")
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replace(/@(?!\d+\b)/g, "@&#8203;");
}

/** The first few, and how many more there are. */
export function someOf(names: readonly string[], limit = 5): string {
  return names.slice(0, limit).join(", ") + (names.length > limit ? ` and ${names.length - limit} more` : "");
}

/** The user's filters, to append to a suggested command. */
export function whereFlags(filters: readonly string[] = []): string {
  return filters.map((filter) => ` --where ${quote(filter)}`).join("");
}
