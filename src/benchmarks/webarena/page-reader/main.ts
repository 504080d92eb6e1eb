// Runs in a fresh sandbox once the agent has stopped, and saves the text of the pages that a WebArena task asks about.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Browser } from "./browser.ts";
import { type PageQuery, REQUEST_FILE, type ReadRequest, reportedUrl, TEXTS_FILE } from "./protocol.ts";

async function readPages({ origins, finalUrlFile, cookies, pages }: ReadRequest): Promise<string[]> {
  const browser = await Browser.start(cookies);
  const reported = existsSync(finalUrlFile) ? reportedUrl(readFileSync(finalUrlFile, "utf8")) : undefined;
  let last = reported && origins.includes(reported.origin) ? reported.href : undefined;
  let open: string | undefined;

  const texts: string[] = [];
  for (const page of pages) {
    const isAgents = page.url.startsWith("last");
    last = page.url === "last-post" ? last && postOf(last) : isAgents ? last : page.url;
    if (last && last !== open) {
      open = (await browser.open(last)) ? last : undefined;
      // An agent may name a page that cannot be shown, such as a download, on a site that works.
      const isDown = !open && !(isAgents && (await browser.open(new URL(last).origin)));
      if (isDown) throw new Error(`${last} could not be loaded. Check that the site is up and granted.`);
    }
    texts.push(last && open ? await textOf(browser, page) : "");
  }
  return texts;
}

function postOf(url: string): string {
  return /^https?:\/\/[^/]+\/f\/[^/?#]+\/[^/?#]+/.exec(url)?.[0].concat("/") ?? url;
}

/** Values are written as Python writes them, which is what the tasks expect. */
async function textOf(browser: Browser, { preparations, expression }: PageQuery): Promise<string> {
  for (const statement of preparations) await browser.evaluate(statement);
  const value = await browser.evaluate(expression);
  if (value === undefined) return "";
  if (typeof value === "boolean") return value ? "True" : "False";
  return value === null ? "None" : typeof value === "object" ? JSON.stringify(value) : String(value);
}

readPages(JSON.parse(readFileSync(join(dirname(process.argv[1] ?? ""), REQUEST_FILE), "utf8"))).then(
  (texts) => {
    writeFileSync(join(process.env.MATRIX_OUTPUT_DIR ?? "", TEXTS_FILE), JSON.stringify(texts));
    process.exit(0);
  },
  (error) => {
    console.error(error.message);
    process.exit(1);
  },
);
