import stringWidth from "fast-string-width";
import { markdownText, printableJson, printableLine, printableText } from "./text.ts";

export interface Table {
  columns: string[];
  rows: unknown[][];
}

export type Format = "table" | "json" | "csv" | "markdown";

/** A longer cell is shown whole, but does not widen its column for the other rows. */
const MAX_PADDED_WIDTH = 80;

const NUMERIC = /^[-+<]?[\d.,]+(e[-+]\d+|%)?$/;

/** Ends with a line break. Whatever the cells hold, they stay text. */
export function renderTable(table: Table, format: Format): string {
  const lines = { table: terminalLines, json: jsonLines, csv: csvLines, markdown: markdownLines }[format](table);
  return `${lines.join("\n")}\n`;
}

function terminalLines(table: Table): string[] {
  const { header, widths, body } = layOut(table, printableLine);
  return [header, widths.map((width) => "─".repeat(width)), ...body].map((cells) => cells.join("  ").trimEnd());
}

function markdownLines(table: Table): string[] {
  const { header, widths, numeric, body } = layOut(table, markdownText);
  const rule = widths.map((width, column) => "-".repeat(Math.max(2, width - 1)) + (numeric[column] ? ":" : "-"));
  return [header, rule, ...body].map((cells) => `| ${cells.join(" | ")} |`);
}

function jsonLines({ columns, rows }: Table): string[] {
  const objects = rows.map((row) => Object.fromEntries(columns.map((name, column) => [name, row[column] ?? null])));
  return rows.length === 0 ? ["[]"] : ["[", objects.map((object) => `  ${printableJson(object)}`).join(",\n"), "]"];
}

function csvLines({ columns, rows }: Table): string[] {
  return [columns, ...rows].map((row) => row.map(csvField).join(",") || '""');
}

function csvField(cell: unknown): string {
  if (typeof cell === "number") return String(cell);
  // A spreadsheet runs a cell that starts with one of these as a formula.
  const text = printableText(textOf(cell)).replace(/^(?=\s*[=+\-@＝＋－＠]|\t)/, "'");
  return /[",;\n\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function layOut({ columns, rows }: Table, safe: (text: string) => string) {
  const texts = [columns, ...rows].map((row) => row.map((cell) => safe(textOf(cell))));
  const widths = columns.map((_, column) =>
    texts.reduce((widest, row) => Math.max(widest, Math.min(MAX_PADDED_WIDTH, stringWidth(row[column] ?? ""))), 1),
  );
  const numeric = columns.map((_, column) => texts.slice(1).every((row) => NUMERIC.test(row[column] || "0")));
  const [header = [], ...body] = texts.map((row) =>
    row.map((text, column) => {
      const padding = " ".repeat(Math.max(0, (widths[column] ?? 0) - stringWidth(text)));
      return numeric[column] ? padding + text : text + padding;
    }),
  );
  return { header, widths, numeric, body };
}

function textOf(cell: unknown): string {
  if (cell === null || cell === undefined) return "";
  return typeof cell === "object" ? JSON.stringify(cell) : String(cell);
}
