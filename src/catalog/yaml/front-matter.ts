import { InputError } from "../../support/errors.ts";
import { readText } from "../files/text-file.ts";
import { YamlFile } from "./yaml-file.ts";

const FRONT_MATTER = /^(\s*)---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)/s;

/** A file of YAML between two `---` lines, and then Markdown. */
export function readFrontMatter(path: string): { frontMatter: YamlFile; body: string } {
  const text = readText(path).replaceAll("\r\n", "\n");
  const [head, before, yaml = ""] = FRONT_MATTER.exec(text) ?? [];
  if (!head) throw new InputError(`${path}:1: its front matter never ends. Close it with a line of three dashes.`);
  // The blank line stands for the dashes, so that errors have the file's line numbers.
  return { frontMatter: new YamlFile(path, `${before}\n${yaml}`), body: text.slice(head.length) };
}
