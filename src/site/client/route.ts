import { useEffect, useState } from "preact/hooks";
import type { Filter } from "../../analysis/select.ts";

/** All of a view, kept in the address as `#/page/name=value?tag=value`. */
export interface Route {
  page: string;
  /** What this page shows. */
  params: Record<string, string>;
  /** These follow the reader from page to page. */
  filters: Filter[];
}

export function hrefOf({ page, params, filters }: Route): string {
  const path = [page, ...Object.entries(params).map(([name, value]) => pairOf(name, value))].join("/");
  const query = filters.flatMap(({ dimension, values }) => values.map((value) => pairOf(dimension, value))).join("&");
  return `#/${path}${query && `?${query}`}`;
}

function pairOf(name: string, value: string): string {
  return [name, value].map((text) => encodeURIComponent(text).replaceAll("%2C", ",")).join("=");
}

function routeOf(hash: string): Route {
  const [path = "", query] = hash.replace(/^#\/?/, "").split("?");
  const [page = "", ...params] = path.split("/");
  const byDimension = Map.groupBy(new URLSearchParams(query), ([dimension]) => dimension);
  return {
    page,
    params: Object.fromEntries(new URLSearchParams(params.join("&"))),
    filters: [...byDimension].map(([dimension, pairs]) => ({ dimension, values: pairs.map(([, value]) => value) })),
  };
}

export function go(route: Route): void {
  location.hash = hrefOf(route);
}

/** Without a step in the history, as for each letter of a search. */
export function replace(route: Route): void {
  location.replace(hrefOf(route));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(() => routeOf(location.hash));
  useEffect(() => {
    const follow = () => setRoute(routeOf(location.hash));
    // The address may have changed between the first render and this effect.
    if (hrefOf(routeOf(location.hash)) !== hrefOf(route)) follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
