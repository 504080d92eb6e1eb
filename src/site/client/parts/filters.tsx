import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Dataset } from "../../../analysis/dataset.ts";
import { dimensionOf, tagNames } from "../../../analysis/dimensions.ts";
import { levelsOf } from "../../../catalog/tasks/tag-levels.ts";
import { words } from "../format.ts";
import { go } from "../route.ts";
import { useSite } from "../site.ts";
import { Name } from "./names.tsx";

interface Facet {
  name: string;
  isTag: boolean;
  values: string[];
}

/** The dimensions that tell some units from others. */
function facetsOf(dataset: Dataset): Facet[] {
  const names = [...tagNames(dataset, ["task"]), "model", "harness", ...tagNames(dataset, ["model", "harness"]), "run"];
  return names.flatMap((name) => {
    const { valuesByKey, isTag } = dimensionOf(dataset, name);
    const distinct = [...new Set(valuesByKey.flat())];
    const set = distinct.filter((value) => value !== null).map(String);
    const values = [...new Set(isTag ? set.flatMap(levelsOf) : set)];
    return distinct.length > 1
      ? { name, isTag, values: values.sort((a, b) => a.localeCompare(b, "en", { numeric: true })) }
      : [];
  });
}

/** Units must meet every filter, by having any of its values. */
export function Filters() {
  const { dataset, route } = useSite();
  const facets = useMemo(() => facetsOf(dataset), [dataset]);
  const chosen = (name: string) => route.filters.find(({ dimension }) => dimension === name)?.values ?? [];
  const toggle = (dimension: string, value: string) => {
    const values = [...new Set(chosen(dimension)).symmetricDifference(new Set([value]))];
    go({
      ...route,
      filters: [...route.filters.filter((filter) => filter.dimension !== dimension), { dimension, values }],
    });
  };
  return (
    <search class="filters" aria-label="Filters">
      <div class="row">
        {facets.map((facet) => (
          <Menu key={facet.name} facet={facet} chosen={chosen(facet.name)} toggle={toggle} />
        ))}
      </div>
      {route.filters.length > 0 && (
        <div class="row">
          {route.filters.flatMap(({ dimension, values }) =>
            values.map((value) => (
              <button
                key={`${dimension}=${value}`}
                type="button"
                class="chip"
                aria-label={`Remove the filter ${dimension}: ${value}`}
                onClick={() => toggle(dimension, value)}
              >
                <span class="faint">{dimension}</span> {value} ×
              </button>
            )),
          )}
          <button type="button" class="plain" onClick={() => go({ ...route, filters: [] })}>
            Clear filters
          </button>
        </div>
      )}
    </search>
  );
}

interface MenuProps {
  facet: Facet;
  chosen: string[];
  toggle(dimension: string, value: string): void;
}

function Menu({ facet: { name, isTag, values }, chosen, toggle }: MenuProps) {
  const menu = useRef<HTMLDivElement>(null);
  const button = useRef<HTMLButtonElement>(null);
  const [isOpen, setOpen] = useState(false);
  useEffect(() => {
    if (!isOpen) return;
    const listening = new AbortController();
    const closeIfOutside = ({ target }: Event) => menu.current?.contains(target as Node) || setOpen(false);
    const closeOnEscape = ({ key }: KeyboardEvent) => {
      if (key !== "Escape") return;
      setOpen(false);
      button.current?.focus();
    };
    for (const type of ["pointerdown", "keyup"]) addEventListener(type, closeIfOutside, listening);
    addEventListener("keydown", closeOnEscape, listening);
    return () => listening.abort();
  }, [isOpen]);
  return (
    <div class="menu" ref={menu}>
      <button
        type="button"
        ref={button}
        class={chosen.length > 0 ? "active" : ""}
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        {words(name)}
      </button>
      {isOpen && (
        <fieldset aria-label={name}>
          {values.map((value) => (
            <label key={value} class={isTag && value.includes("/") ? "nested" : ""}>
              <input type="checkbox" checked={chosen.includes(value)} onChange={() => toggle(name, value)} />
              {name === "model" || name === "harness" ? <Name kind={name} name={value} /> : value}
            </label>
          ))}
        </fieldset>
      )}
    </div>
  );
}
