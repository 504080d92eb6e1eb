import { Readable } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { type Json, numberOf, stringOf } from "../../support/json.ts";
import { MATRIX_VERSION } from "../../support/version.ts";
import { destinationOf } from "../network/egress.ts";
import { readUpTo, UNCOMPRESSED, type WebReply } from "../web/exchange.ts";
import type { UnitWeb } from "../web/unit-web.ts";
import { WebFailure } from "../web/web-failure.ts";

const TIMEOUT_MS = 60_000;
const MAX_PAGE_MB = 5;
const MAX_REDIRECTS = 20;
const PART_CHARACTERS = 20_000;
const HEADERS = { accept: "*/*", "user-agent": `matrix/${MATRIX_VERSION}`, ...UNCOMPRESSED };

/** A part of a page as text. The page, and each redirect on the way, is judged and logged like any connection. */
export async function fetchPage(input: Json, web: UnitWeb, stop: AbortSignal): Promise<string> {
  const signal = AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT_MS)]);
  let next = URL.parse(stringOf(input.url));
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const url = next;
    if (!url || !destinationOf(url) || url.username || url.password) {
      throw new WebFailure("refused", "Give an address that starts with http:// or https://, and holds no password.");
    }
    url.hash = "";
    const found = await web.exchange({ method: "GET", url, headers: HEADERS }, signal, async (reply) => {
      const { status, headers } = reply;
      if (status >= 200 && status < 300) return textOf(url, reply);
      // Only a reply that is read to its end is cached.
      await readUpTo(reply.body, MAX_PAGE_MB * 2 ** 20).catch(() => {});
      if (status >= 300 && status < 400 && headers.location) return URL.parse(String(headers.location), url.href);
      throw WebFailure.ofStatus(url.href, status, headers["retry-after"]);
    });
    if (typeof found === "string") return partOf(found, numberOf(input.offset) ?? 0);
    next = found;
  }
  throw new WebFailure("unreadable", `It redirects more than ${MAX_REDIRECTS} times.`);
}

async function textOf(url: URL, reply: WebReply): Promise<string> {
  const type = String(reply.headers["content-type"] ?? "text/plain");
  const unreadable = (why: string) => new WebFailure("unreadable", `It is ${why}. Download it instead.`);
  if (!/^text\/|json|\bxml\b|javascript/i.test(type)) throw unreadable(`${type}, not text`);
  const body = await readUpTo(decompressed(reply), MAX_PAGE_MB * 2 ** 20);
  if (!body) throw unreadable(`over ${MAX_PAGE_MB} MB`);
  const charset = /charset=["']?([\w-]+)/i.exec(`${type} ${body.toString("latin1", 0, 1024)}`)?.[1];
  const text = decode(body, charset);
  if (!/html/i.test(type)) return text;

  const { convert } = await import("html-to-text");
  const absolute = (href: string) => URL.parse(href, url.href)?.href ?? href;
  return convert(text, {
    wordwrap: false,
    limits: { maxDepth: 200 },
    selectors: [
      { selector: "a", options: { pathRewrite: absolute, hideLinkHrefIfSameAsText: true } },
      { selector: "img", format: "skip" },
      { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
      ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " | " } })),
      ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
    ],
  });
}

/** Some servers compress though they are asked not to. */
function decompressed({ headers, body }: WebReply): AsyncIterable<Buffer> {
  const encoding = String(headers["content-encoding"]);
  if (!/^(gzip|deflate|br)$/i.test(encoding)) return body;
  return Readable.from(body).compose(/br/i.test(encoding) ? createBrotliDecompress() : createUnzip());
}

function decode(body: Buffer, charset: string | undefined): string {
  try {
    return new TextDecoder(charset).decode(body);
  } catch {
    return body.toString();
  }
}

function partOf(text: string, offset: number): string {
  const end = offset + PART_CHARACTERS;
  const rest = end < text.length ? `\n[${text.length - end} more characters. Ask again with offset ${end}.]` : "";
  return text.slice(offset, end) + rest;
}
