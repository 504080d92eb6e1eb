import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isCollection,
  isNode,
  isPair,
  isScalar,
  Lexer,
  type LineCounter,
  type Node,
  Parser,
} from "yaml";

export const MAX_DEFINITION_DEPTH = 100;
/** The parser keeps some hundred bytes for each. */
const MAX_YAML_TOKENS = 2_000_000;
/** The library finds each alias by a search of them all. */
const MAX_YAML_ALIASES = 10_000;
/** In characters, with 16 more for each value, once every alias is written out. */
const MAX_EXPANDED_YAML_MB = 32;
const VALUE_WEIGHT = 16;

const TOO_DEEP = `is nested over ${MAX_DEFINITION_DEPTH} levels deep. Flatten it.`;

/** Reports a problem at an offset in the text. */
type Refuse = (offset: number, message: string) => Error;

/** The one document of a text, once it is known to be sound and within the limits. Empty ones around it are ignored. */
export function documentOf(text: string, lines: LineCounter, refuse: Refuse): Document {
  // The library's check for duplicate keys is quadratic, so `requireBounded` does it instead.
  // It would otherwise print a warning for an unfilled `{{ placeholder }}`, which it takes for a key.
  const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: "error" });
  let found: Document | undefined;
  for (const document of composer.compose(tokensOf(text, lines, refuse), true, text.length)) {
    const [error] = document.errors;
    if (error) throw refuse(error.pos[0], `${error.message}. ${syntaxRemedy(error.code)}`);
    if (found && !isEmpty(found) && !isEmpty(document)) {
      throw refuse(document.range[0], "a second document starts here. Remove the line of dashes, or split the file.");
    }
    if (!found || isEmpty(found)) found = document;
  }
  requireBounded(found as Document, refuse);
  return found as Document;
}

function* tokensOf(text: string, lines: LineCounter, refuse: Refuse): Generator<CST.Token> {
  lines.addNewLine(0);
  if (text.length > MAX_YAML_TOKENS && new Lexer().lex(text).drop(MAX_YAML_TOKENS).take(1).toArray().length > 0) {
    throw refuse(0, `holds over ${MAX_YAML_TOKENS} words, signs and spaces. Keep large data in files of its own.`);
  }
  const parser = new Parser(lines.addNewLine);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // The document and a scalar are on the stack too.
    if (parser.stack.length > MAX_DEFINITION_DEPTH + 2) throw refuse(parser.offset, TOO_DEEP);
  }
  yield* parser.end();
}

function isEmpty({ contents }: Document): boolean {
  return !contents || (isScalar(contents) && contents.value === null);
}

interface Extent {
  size: number;
  depth: number;
}

/** Measures the document as it would be with its aliases written out, without writing them out. */
function requireBounded(document: Document, refuse: Refuse): void {
  /** An anchor has no extent while its own node is being measured. */
  const anchors = new Map<string, Extent | undefined>();
  let references = 0;
  const refuseAt = (node: Node, message: string) => refuse(node.range?.[0] ?? 0, message);

  const measure = (node: unknown): Extent => {
    if (!isNode(node)) return { size: 0, depth: 0 };
    if ((isAlias(node) || node.anchor) && ++references > MAX_YAML_ALIASES) {
      throw refuseAt(node, `holds over ${MAX_YAML_ALIASES} anchors (&) and aliases (*). Split the file.`);
    }
    if (isAlias(node)) {
      const extent = anchors.get(node.source);
      if (extent) return extent;
      const where = anchors.has(node.source) ? "is inside its own anchor" : `has no &${node.source} before it`;
      throw refuseAt(node, `the alias *${node.source} ${where}. Correct it, or quote the value.`);
    }
    if (node.anchor) anchors.set(node.anchor, undefined);
    const extent = { size: VALUE_WEIGHT + (isScalar(node) ? (node.source?.length ?? 0) : 0), depth: 0 };
    const keys = new Set<unknown>();
    for (const item of isCollection(node) ? node.items : []) {
      if (isPair(item) && isScalar(item.key) && keys.size === keys.add(item.key.value).size) {
        throw refuseAt(item.key, "this key is already used. Rename or remove this duplicate.");
      }
      for (const part of isPair(item) ? [item.key, item.value] : [item]) {
        const { size, depth } = measure(part);
        extent.size += size;
        extent.depth = Math.max(extent.depth, depth + 1);
      }
    }
    if (extent.depth > MAX_DEFINITION_DEPTH) throw refuseAt(node, TOO_DEEP);
    if (references > 0 && extent.size > MAX_EXPANDED_YAML_MB * 2 ** 20) {
      throw refuseAt(node, `its aliases (*) expand to over ${MAX_EXPANDED_YAML_MB} MB. Repeat less.`);
    }
    if (node.anchor) anchors.set(node.anchor, anchors.get(node.anchor) ?? extent);
    return extent;
  };
  measure(document.contents);
}

function syntaxRemedy(code: string): string {
  if (code === "TAB_AS_INDENT") return "Indent with spaces.";
  return "Check the indentation, and quote text that holds a colon or starts with a symbol.";
}
