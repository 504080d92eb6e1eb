import { renderTable, type Table } from "./table.ts";
import { markdownText, printableJson, printableLine } from "./text.ts";

export interface Section {
  title: string;
  /** Left out if it has no rows. */
  table?: Table;
  notes?: string[];
  /** To be pasted into a shell. It is indented, which Markdown shows as code, character for character. */
  command?: string;
}

export type ReportFormat = "table" | "markdown" | "json";

/** A longer table is cut, and says so. */
const MAX_ROWS = 40;

/** The data itself as JSON, or else the sections that present it. */
export function renderReport(data: unknown, sections: readonly Section[], format: ReportFormat): string {
  if (format === "json") return `${printableJson(data, 2)}\n`;
  const safe = format === "markdown" ? markdownText : printableLine;
  const blocks = sections.flatMap(({ title, table, notes = [], command }) => {
    const rows = table?.rows ?? [];
    const cut = rows.length > MAX_ROWS ? [`${rows.length - MAX_ROWS} more rows are in --format json.`] : [];
    const lines = [...cut, ...notes].map(safe);
    return [
      format === "markdown" ? `### ${safe(title)}\n` : `${safe(title)}\n`,
      ...(table && rows.length > 0 ? [renderTable({ ...table, rows: rows.slice(0, MAX_ROWS) }, format)] : []),
      ...(lines.length > 0 ? [`${lines.join("\n")}\n`] : []),
      ...(command ? [`    ${printableLine(command)}\n`] : []),
    ];
  });
  return blocks.join("\n");
}
