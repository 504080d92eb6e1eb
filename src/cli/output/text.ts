import { printable } from "../terminal.ts";

/** On one line, which a terminal shows and does not obey. */
export function printableLine(text: string): string {
  return printable(text).replaceAll("\n", "\\n").replaceAll("\t", "\\t");
}

/** JSON of the same data, in which the controls that `JSON.stringify` lets through are escaped too. */
export function printableJson(data: unknown, indent?: number): string {
  return printable(JSON.stringify(data, null, indent));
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
