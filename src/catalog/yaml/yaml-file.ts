import { type Document, isMap, isNode, isPair, isScalar, isSeq, LineCounter, visit } from "yaml";
import type * as z from "zod";
import { InputError, messageOf } from "../../support/errors.ts";
import { readText } from "../files/text-file.ts";
import { numberAsText } from "./fields.ts";
import { explainIssues, schemasAt } from "./schema-issues.ts";
import { documentOf } from "./yaml-document.ts";

/** `documentOf` has measured what the aliases come to. The library would only count them. */
const ANY_ALIASES = { maxAliasCount: -1 };

/** Finding the line of each means a search of its neighbours. */
const MAX_PROBLEMS = 50;

export type KeyPath = readonly PropertyKey[];

/** Takes out of a message what it must not quote of the file. */
type Hide = (message: string) => string;

/** A parsed YAML (or JSON) text that can point at the line of any of its values. */
export class YamlFile {
  readonly path: string;
  data: unknown;
  readonly #document: Document;
  readonly #lines = new LineCounter();
  readonly #hide: Hide;

  static read(path: string, hide?: Hide): YamlFile {
    return new YamlFile(path, readText(path), hide);
  }

  constructor(path: string, text: string, hide: Hide = (message) => message) {
    this.path = path;
    this.#hide = hide;
    const refuse = (offset: number, message: string) => new InputError(`${this.#place(offset)}: ${hide(message)}`);
    this.#document = documentOf(text, this.#lines, refuse);
    try {
      this.data = this.#document.toJS(ANY_ALIASES) ?? {};
    } catch (error) {
      throw new InputError(
        `${path}: ${hide(messageOf(error))}. Check its anchors (&) and aliases (*), or quote the value.`,
      );
    }
  }

  /** Validates the whole file, reporting its problems at once. */
  parse<Schema extends z.ZodType>(schema: Schema): z.output<Schema> {
    this.#keepDigitsAsTyped(schema);
    const result = schema.safeParse(this.data, { reportInput: true });
    if (result.success) return result.data;
    const problems = explainIssues(result.error.issues, schema);
    const lines = problems.slice(0, MAX_PROBLEMS).map(({ path, message }) => this.errorAt(path, message).message);
    if (problems.length > MAX_PROBLEMS)
      lines.push(`${this.path}: and ${problems.length - MAX_PROBLEMS} more problems.`);
    throw new InputError(lines.join("\n"));
  }

  errorAt(path: KeyPath, message: string): InputError {
    const keys = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
    const problem = `${keys && `${keys.replace(/^\./, "")}: `}${message}`;
    return new InputError(`${this.#place(this.#offsetOf(path))}: ${this.#hide(problem)}`);
  }

  /** Only where the schema takes a number for text. */
  #keepDigitsAsTyped(schema: z.ZodType): void {
    let isChanged = false;
    visit(this.#document, {
      Scalar(_, node, parents) {
        if (typeof node.value !== "number" || node.source === String(node.value)) return;
        const path = parents.flatMap<PropertyKey>((parent) =>
          isPair(parent) ? String(parent.key) : isSeq(parent) ? 0 : [],
        );
        if (!schemasAt(schema, path).includes(numberAsText)) return;
        node.value = node.source;
        isChanged = true;
      },
    });
    if (isChanged) this.data = this.#document.toJS(ANY_ALIASES);
  }

  /** Where the value is, or else the nearest parent that exists. */
  #offsetOf(path: KeyPath): number {
    const parent = this.#document.getIn(path.slice(0, -1), true);
    const last = path.at(-1);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === last)?.key
      : isSeq(parent) && parent.items[Number(last)];
    if (isNode(node) && node.range) return node.range[0];
    return path.length > 0 ? this.#offsetOf(path.slice(0, -1)) : 0;
  }

  #place(offset: number): string {
    const { line, col } = this.#lines.linePos(offset);
    return `${this.path}:${line}:${col}`;
  }
}
