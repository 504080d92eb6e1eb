import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { loadUnits } from "../../analysis/load/load-units.ts";
import type { Filter } from "../../analysis/select.ts";
import type { Benchmark } from "../../benchmarks/benchmark.ts";
import { BENCHMARKS } from "../../benchmarks/index.ts";
import { replaceFile } from "../../support/atomic-file.ts";
import { InputError } from "../../support/errors.ts";

const FORMATS: Pick<Benchmark, "name" | "exporter">[] = [
  { name: "atif", exporter: () => import("./atif.ts") },
  ...BENCHMARKS.filter(({ exporter }) => exporter),
];

interface ExportRequest {
  format: string;
  where?: Filter[];
  out: string;
  note(text: string): void;
}

/** Writes the units in another tool's format, and yields the path of each file once it is whole. */
export async function* exportUnits(resultsPath: string, { format, where, out, note }: ExportRequest) {
  const load = FORMATS.find(({ name }) => name === format)?.exporter;
  const names = FORMATS.map(({ name }) => name).sort();
  if (!load) throw new InputError(`"${format}" is not a format to export. Choose from ${names.join(", ")}.`);
  const units = await loadUnits(resultsPath, where);
  if (units.length === 0) throw new InputError("No unit meets every filter. Drop one of them.");

  for await (const file of (await load()).default(units, note)) {
    const path = join(out, file.path);
    await mkdir(dirname(path), { recursive: true });
    await replaceFile(path, (temporaryPath) => writeFile(temporaryPath, file.content));
    yield path;
  }
}
