import { readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { sampleOf } from "../../catalog/files/sample.ts";
import { DEFINITION_LIMIT } from "../../catalog/files/text-file.ts";
import { readFrontMatter } from "../../catalog/yaml/front-matter.ts";
import type { YamlFile } from "../../catalog/yaml/yaml-file.ts";
import { InputError } from "../../support/errors.ts";

const SECTIONS = [
  "Prompt",
  "Expected Behavior",
  "Grading Criteria",
  "Automated Checks",
  "LLM Judge Rubric",
  "Additional Notes",
  "Workspace Files",
  "Workspace Path",
  "Skills",
  "Env",
  "Warmup",
] as const;

export type Sections = Partial<Record<(typeof SECTIONS)[number], string>>;

/** A task as written: YAML between two `---` lines, then Markdown. */
export interface TaskDocument {
  frontMatter: YamlFile;
  sections: Sections;
}

const TEMPLATE = /^task\d*_template\.md$/i;
const TITLES = new Map(SECTIONS.map((title) => [title.toLowerCase(), title]));

/** Other Markdown has front matter too, as skills and blog posts do, but not two of the signs of a task. */
export function isTaskDocument(path: string): boolean {
  if (!/\.md$/i.test(path) || TEMPLATE.test(basename(path))) return false;
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return false;
  // Read as bytes, so that a task in another encoding, or too large, is recognised and then refused for that.
  const isSmall = stats.size <= DEFINITION_LIMIT.megabytes * 2 ** 20;
  const text = isSmall ? readFileSync(path, "latin1").replaceAll("\0", "") : sampleOf(path);
  const signs = [
    /^(grading_type|timeout_seconds):/m,
    /^## +prompt\s*$/im,
    /^## +(automated checks|llm judge rubric)\s*$/im,
  ];
  return /^[\s\x80-\xff]{0,9}---\s*\n/.test(text) && signs.filter((sign) => sign.test(text)).length >= 2;
}

export function readDocument(path: string): TaskDocument {
  const { frontMatter, body } = readFrontMatter(path);
  return { frontMatter, sections: sectionsOf(path, body) };
}

/** Only a known title outside a code fence starts a section, so a prompt keeps its own headings. */
export function sectionsOf(path: string, body: string): Sections {
  const starts: { title: keyof Sections; heading: number; text: number }[] = [];
  let fence = "";
  for (const { 0: line, 1: marks, 2: info, 3: heading, index } of body.matchAll(
    /^(?: {0,3}(`{3,}|~{3,})(.*)|##[ \t](.*))$/gm,
  )) {
    const title = TITLES.get(heading?.trim().toLowerCase() ?? "");
    if (title && !fence) starts.push({ title, heading: index, text: index + line.length });
    else if (marks && !fence && !info?.includes("`")) fence = marks;
    else if (marks?.startsWith(fence) && !info?.trim()) fence = "";
  }

  const sections: Sections = {};
  for (const [index, { title, text }] of starts.entries()) {
    if (title in sections) {
      throw new InputError(`${path}: has two "## ${title}" sections. Make one a "###" heading, or put it in a fence.`);
    }
    sections[title] = body.slice(text, starts[index + 1]?.heading).trim();
  }
  if (fence && starts.at(-1)?.title === "Prompt") {
    throw new InputError(`${path}: a code fence in its prompt never ends, so it would show the rest. Close it.`);
  }
  return sections;
}

/** The first Python block. */
export function pythonIn(section = ""): string | undefined {
  return /^ {0,3}(`{3,})py(?:thon3?)?[ \t]*\n(.*?)^ {0,3}\1[ \t]*$/ims.exec(section)?.[2];
}

/** The lines of a section that is a list, without its fence, blank lines and comments. */
export function linesIn(section = ""): string[] {
  return section
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line && !/^(```|#)/.test(line));
}
