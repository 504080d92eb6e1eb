import { readFileSync } from "node:fs";
import { assetPath } from "../assets.ts";
import type { Disclosure } from "./disclosure.ts";
import { loadResults } from "./load-results.ts";
import { pageHtml } from "./page.ts";
import { publisherOf } from "./publisher.ts";
import { SiteFolder } from "./site-folder.ts";
import { indexOf } from "./site-index.ts";
import { detailOf } from "./unit-detail.ts";

const CLIENT_FILES = ["app.js", "app.css", "licenses.txt"];

export interface SiteSummary {
  units: number;
  aggregates: number;
  /** Units whose work is left out because it is the task's solution. */
  withheld: number;
  bytes: number;
}

export async function buildSite(resultsPath: string, out: string, disclosure: Disclosure): Promise<SiteSummary> {
  const results = await loadResults(resultsPath);
  const folder = new SiteFolder(out);
  const models = [...new Set(results.units.map(({ entries }) => entries.model))];
  const publisher = publisherOf(models, resultsPath, (text) => folder.writeText(text));
  let withheld = 0;
  for (const [position, unit] of results.units.entries()) {
    const detail = detailOf(unit, disclosure, publisher);
    if (detail.work === "solution") withheld++;
    folder.writeData(`units/${position}`, detail);
  }
  if (results.aggregates.length > 0) folder.writeData("aggregates", results.aggregates);
  folder.writeData("index", indexOf(results, disclosure, publisher));
  for (const name of CLIENT_FILES) folder.writeAsset(name, readFileSync(assetPath("dist", "site", name), "utf8"));
  // Last, so that an interrupted build leaves no page that half works.
  folder.writePage(pageHtml(Date.now()));
  return { units: results.units.length, aggregates: results.aggregates.length, withheld, bytes: folder.bytes };
}
