/** Code that walks anything deeper could overflow the stack. */
const MAX_JSON_DEPTH = 500;
/** Each takes some 20 times the memory that it takes on disk. */
const MAX_JSON_CONTAINERS = 5_000_000;

const [QUOTE, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');

/** Which limit a JSON text is past, found without parsing it. It completes "it …". */
export function excessOfJson(text: string, maxDepth = MAX_JSON_DEPTH): string | undefined {
  let [depth, containers] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === CLOSE_LIST || code === CLOSE_OBJECT) depth--;
    else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      if (++depth > maxDepth) return `is nested over ${maxDepth} levels deep`;
      if (++containers > MAX_JSON_CONTAINERS) return `holds over ${MAX_JSON_CONTAINERS} lists and objects`;
    }
  }
}

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let escapes = 0;
    while (text.charCodeAt(at - escapes - 1) === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return at;
  }
  return text.length;
}
