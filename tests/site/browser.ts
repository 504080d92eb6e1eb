import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export function launchBrowser(): Promise<Browser> {
  const candidates = (process.env.PATH ?? "").split(delimiter).flatMap((bin) => NAMES.map((name) => join(bin, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("The site's tests need Chromium. Install it, or set CHROMIUM to its path.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A page, with all that it requested and every error that it met. */
export async function visit(browser: Browser, url: string, options?: BrowserContextOptions) {
  const page = await browser.newPage(options);
  const requests: string[] = [];
  const errors: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  await page.goto(url);
  await page.locator("h1").waitFor();
  return { page, requests, errors, [Symbol.asyncDispose]: () => page.close() };
}
