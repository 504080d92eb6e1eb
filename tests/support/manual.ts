import { globSync, readFileSync } from "node:fs";
import { lexer, type MarkedToken, walkTokens } from "marked";
import { parse } from "yaml";
import { assetPath } from "../../src/support/paths.ts";

export const PAGES = globSync(["*.md", "docs/**/*.md", "results/README.md"], { cwd: assetPath() }).sort();

export function tokensOf<Type extends MarkedToken["type"]>(page: string, type: Type) {
  const found: Extract<MarkedToken, { type: Type }>[] = [];
  walkTokens(lexer(readFileSync(assetPath(page), "utf8")), (token) => {
    if (token.type === type) found.push(token as (typeof found)[number]);
  });
  return found;
}

export function codeIn(...languages: string[]): { page: string; text: string }[] {
  return PAGES.flatMap((page) =>
    tokensOf(page, "code").flatMap(({ lang = "", text }) => (languages.includes(lang) ? { page, text } : [])),
  );
}

export type FileKind = "models" | "harness" | "task" | "variant" | "gate" | "webarena";

/** By its first key, unless a comment on its first line names the file. */
const KINDS: [FileKind, RegExp][] = [
  ["models", /^(# models\.yaml|models:)/],
  ["harness", /^(# \S*harness\.yaml|(run|agent|install|extends):)/],
  ["variant", /^origin:/],
  ["gate", /^(# gate\.yaml|(regressions|floors):)/],
  ["webarena", /^# webarena\.yaml/],
];

/** Each YAML example, as the whole file that it is a part of. */
export function yamlExamples(): { page: string; text: string; kind: FileKind; data: unknown }[] {
  const isManifest = (text: string) => /^apiVersion:/m.test(text);
  return codeIn("yaml").flatMap(({ page, text }) => {
    if (isManifest(text)) return [];
    const kind = KINDS.find(([, start]) => start.test(text))?.[0] ?? "task";
    if (text.startsWith("{ tool:")) {
      return { page, text, kind, data: { checks: text.split("\n").map((call) => ({ tool_called: parse(call) })) } };
    }
    const data = parse(text);
    return { page, text, kind, data: Array.isArray(data) ? { checks: data } : data };
  });
}
