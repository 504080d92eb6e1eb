import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { allUnits, at, byKind, columnOf, type Dataset, entryOf } from "../../analysis/dataset.ts";
import type { Columns, SiteIndex } from "../data.ts";
import { hrefOf, type Route } from "./route.ts";

export type Site = Omit<SiteIndex, "dataset" | "columns"> & { dataset: Dataset };

export async function siteOf({ columns, ...index }: SiteIndex): Promise<Site> {
  const packed = new Blob([Uint8Array.from(atob(columns), (byte) => byte.charCodeAt(0))]);
  const unpacked = packed.stream().pipeThrough(new DecompressionStream("gzip"));
  const { keys, values }: Columns = await new Response(unpacked).json();
  const dataset: Dataset = {
    ...index.dataset,
    keys: {
      ...byKind((kind) => Int32Array.from(keys[kind])),
      outcome: Int32Array.from(keys.outcome),
      repeat: Int32Array.from(keys.repeat),
    },
    values: Object.fromEntries(
      Object.entries(values).map(([name, column]) => [name, Float64Array.from(column, (value) => value ?? Number.NaN)]),
    ),
  };
  return { ...index, dataset };
}

export const ViewContext = createContext<(Site & { route: Route }) | null>(null);

export function useSite() {
  const view = useContext(ViewContext);
  if (!view) throw new Error("The site has not loaded.");
  const { filters } = view.route;
  return { ...view, link: (page: string, params: Route["params"] = {}) => hrefOf({ page, params, filters }) };
}

export type ShownUnit = ReturnType<typeof unitAt>;

export function unitAt({ dataset }: Site, position: number) {
  const { model, harness, task } = byKind((kind) => entryOf(dataset, kind, position).name);
  const { run } = entryOf(dataset, "model", position);
  const repeat = at(dataset.keys.repeat, position);
  return {
    position,
    /** Unlike its position, this outlasts a new build. */
    id: [run, model, harness, task, repeat].join(),
    ...{ run, model, harness, task, repeat },
    ...at(dataset.outcomes, at(dataset.keys.outcome, position)),
    value: (column: string) => {
      const value = at(columnOf(dataset, column), position);
      return Number.isNaN(value) ? null : value;
    },
  };
}

export function findUnit(site: Site, id: string): ShownUnit {
  const position = allUnits(site.dataset).find((position) => unitAt(site, position).id === id);
  if (position === undefined) throw new Error(`This site has no unit "${id}".`);
  return unitAt(site, position);
}
