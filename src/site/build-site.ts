import { readFileSync } from "node:fs";
import { assetPath } from "../support/paths.ts";
import { ASSET_FOLDER } from "../support/site-names.ts";
import type { Disclosure } from "./disclosure.ts";
import { loadResults } from "./load-results.ts";
import { publisherOf } from "./publisher.ts";
import { SiteFolder } from "./site-folder.ts";
import { indexOf } from "./site-index.ts";
import { detailOf } from "./unit-detail.ts";

const CLIENT_FILES = ["app.js", "app.css", "licenses.txt"];

interface SiteSummary {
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

/** No inline code, no connection, no frame and no form: even text that became markup could do nothing. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src data:",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path fill="#16466b" d="M0 0h7v7H0z"/><path fill="#5fb0b7" d="M9 0h7v7H9zM0 9h7v7H0z"/><path fill="#c3e3d3" d="M9 9h7v7H9z"/></svg>`;

/** `build` keeps a browser from mixing cached files of two builds. */
function pageHtml(build: number): string {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>matrix</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<link rel="stylesheet" href="${ASSET_FOLDER}/app.css?${build}">
<script defer src="${ASSET_FOLDER}/app.js?${build}"></script>
</head>
<body><noscript>This leaderboard needs JavaScript.</noscript></body>
</html>
`;
}
