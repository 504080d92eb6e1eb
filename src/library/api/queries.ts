import { join } from "node:path";
import * as z from "zod";
import { at } from "../../analysis/dataset.ts";
import { parseFilter } from "../../analysis/select.ts";
import { runReadOnly } from "../../results/read-only-query.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { InputError } from "../../support/errors.ts";
import { sliceUnits } from "../slices.ts";
import { conditions, type FieldsFor, names, parseOptions, project } from "./options.ts";
import type { ProjectOptions, SliceOptions, SliceRow } from "./types.ts";

const sqlOptions = z.strictObject({ project } satisfies FieldsFor<ProjectOptions>);

const sliceOptions = z.strictObject({
  project,
  by: z.array(z.string()).default(["model", "harness"]),
  where: conditions,
  measures: names,
  missing: z.enum(["skip", "zero"]).optional(),
  sameTasks: z.boolean().optional(),
} satisfies FieldsFor<SliceOptions>);

export async function sql(query: string, options: ProjectOptions): Promise<Record<string, unknown>[]> {
  if (typeof query !== "string") throw new InputError('Give the query first, as in sql("FROM units", { project }).');
  const { project } = parseOptions(sqlOptions, options);
  const { columns, rows } = await runReadOnly(join(project, RESULTS_FOLDER), query);
  return rows.map((row) => keyedBy(columns, row));
}

export async function slice(options: SliceOptions): Promise<SliceRow[]> {
  const { project, where, ...rest } = parseOptions(sliceOptions, options);
  const query = { ...rest, where: where?.map(parseFilter) };
  const { dimensions, measures, rows } = (await sliceUnits(project, query)).result;
  return rows.map(({ values, estimates, units, ...row }) => ({
    by: keyedBy(dimensions, values),
    measures: keyedBy(measures, estimates),
    ...row,
  }));
}

function keyedBy<Value>(keys: readonly string[], values: readonly Value[]): Record<string, Value> {
  return Object.fromEntries(values.map((value, index) => [at(keys, index), value]));
}
