import { InputError } from "../support/errors.ts";

/** What `--web-search` names, in its one spelling. */
export function searchEngine(text: string): string {
  if (text.toLowerCase() === "brave") return "brave";
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new InputError("--web-search: give brave, or a SearXNG server's http(s) address with no password or query.");
  }
  return url.href;
}
