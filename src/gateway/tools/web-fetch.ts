import type { Response } from "undici";
import { messageOf } from "../../errors.ts";
import { MATRIX_VERSION } from "../../version.ts";
import { type Json, numberOf, stringOf } from "../json.ts";
import { dialWeb } from "../network/dial.ts";
import { destinationOf, type Egress, Refusal } from "../network/egress.ts";

const TIMEOUT_MS = 60_000;
const MAX_PAGE_MB = 5;
const PART_CHARACTERS = 20_000;

/** A part of a page as text. The page, and each redirect on the way, is judged and logged like any connection. */
export async function fetchPage(input: Json, egress: Egress, stop: AbortSignal): Promise<string> {
  const url = URL.parse(stringOf(input.url));
  if (!url || !destinationOf(url)) throw new Error("Give an address that starts with http:// or https://.");

  const { Agent, fetch } = await import("undici");
  const signal = AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT_MS)]);
  const open = async (origin: URL) => {
    const destination = destinationOf(origin);
    if (!destination) throw new Refusal(`${origin.host} is not a host's name.`);
    const isSecure = origin.protocol === "https:";
    return dialWeb(await egress.admit(destination, isSecure), isSecure, signal);
  };
  const dispatcher = new Agent({
    connect: ({ protocol, host }, done) =>
      void open(new URL(`${protocol}//${host}`)).then(
        (socket) => done(null, socket),
        (error) => done(error, null),
      ),
  });
  try {
    const response = await fetch(url, { dispatcher, signal, headers: { "user-agent": `matrix/${MATRIX_VERSION}` } });
    if (!response.ok) throw new Error(`${response.url} answered ${response.status}.`);
    return partOf(await textOf(response), numberOf(input.offset) ?? 0);
  } catch (error) {
    throw new Error(messageOf((error as Error).cause ?? error));
  } finally {
    await dispatcher.destroy();
  }
}

async function textOf(response: Response): Promise<string> {
  const type = response.headers.get("content-type") ?? "text/plain";
  if (!/^text\/|json|\bxml\b|javascript/i.test(type)) throw new Error(`It is ${type}, not text. Download it instead.`);
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_PAGE_MB * 2 ** 20) throw new Error(`It is over ${MAX_PAGE_MB} MB. Download it instead.`);
    chunks.push(chunk);
  }
  const body = Buffer.concat(chunks);
  const charset = /charset=["']?([\w-]+)/i.exec(`${type} ${body.toString("latin1", 0, 1024)}`)?.[1];
  const text = decode(body, charset);
  if (!/html/i.test(type)) return text;

  const { convert } = await import("html-to-text");
  const absolute = (href: string) => URL.parse(href, response.url)?.href ?? href;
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
