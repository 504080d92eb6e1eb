import { subsetOf } from "../../library/gate.ts";
import { EXIT } from "../exit-codes.ts";
import { type Format, renderTable } from "../output/table.ts";
import { printableLine, someOf } from "../output/text.ts";

interface Options {
  size: number;
  where?: string[];
  format: Format | "ids";
}

export default async function subset({ size, where, format }: Options): Promise<number> {
  const { tasks, uncovered } = await subsetOf(".", size, where);
  if (format === "ids") {
    console.log(printableLine(tasks.map(({ task }) => task).join(",")));
  } else {
    const listed = (covers: string[]) =>
      format === "json" ? covers : someOf(covers, format === "csv" ? covers.length : 4);
    const rows = tasks.map(({ task, failed, scored, covers }) => [task, failed, scored, listed(covers)]);
    process.stdout.write(renderTable({ columns: ["task", "failed", "scored", "covers"], rows }, format));
  }
  if (uncovered.length > 0) console.error(printableLine(`Not covered: ${someOf(uncovered)}. Raise --size.`));
  return EXIT.ok;
}
