import { encodingOf } from "../catalog/files/text-file.ts";
import { isObject, parseJson } from "../support/json.ts";

/** Text as a person would read it, whichever way it was saved. */
export function decodeText(bytes: Uint8Array): string {
  return cleanText(new TextDecoder(encodingOf(bytes)).decode(bytes));
}

export function cleanText(text: string): string {
  return text
    .replace(/^\ufeff/, "")
    .replace(/\r\n?/g, "\n")
    .normalize();
}

/** The head and tail of a long text, saying how much is missing between them. */
export function cutMiddle(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const half = Math.floor(maxLength / 2);
  const missing = text.length - 2 * half;
  return `${text.slice(0, half)}[… ${missing} characters cut …]${text.slice(text.length - half)}`.toWellFormed();
}

const QUOTE_LENGTH = 240;

/** A value, short enough for a mark's detail. */
export function quote(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(cutMiddle(value.trim(), QUOTE_LENGTH));
  return cutMiddle(JSON.stringify(value) ?? "nothing", QUOTE_LENGTH);
}

/** The JSON in a model's reply: all of it, or else its last code fence, or else its outermost brackets. */
export function jsonInReply(reply: string): unknown {
  const fenced = reply.split("```").filter((_, index) => index % 2 === 1);
  const bracketed = [
    reply.slice(reply.indexOf("{"), reply.lastIndexOf("}") + 1),
    reply.slice(reply.indexOf("["), reply.lastIndexOf("]") + 1),
  ].sort((a, b) => b.length - a.length);
  for (const candidate of [reply, ...fenced.slice(-20).reverse(), ...bracketed]) {
    const value = parseJson(candidate.replace(/^json/i, ""));
    if (value !== undefined) return value;
  }
}

/** One argument a line, with commands and file contents as they were written rather than as JSON. */
export function argumentsText(value: unknown): string {
  const textOf = (part: unknown) => (typeof part === "string" ? part : (JSON.stringify(part) ?? ""));
  if (!isObject(value)) return textOf(value);
  return Object.entries(value)
    .map(([name, part]) => `${name}: ${textOf(part)}`)
    .join("\n");
}

const MARKER = /final[ _]answer[*_ ]{0,4}[:：](?:\*\*(?=\s)|__(?=\s))?/gi;

/** What follows a reply's last `FINAL ANSWER:`, which may be in bold. Nothing if it has no such marker. */
export function afterFinalAnswer(reply: string): string | undefined {
  const last = [...reply.matchAll(MARKER)].at(-1);
  return last && reply.slice(last.index + last[0].length).trim();
}

/** Markdown's bold and code marks around a whole answer are not part of it. */
export function withoutEmphasis(answer: string): string {
  return answer
    .trim()
    .replace(/^\*\*|\*\*\.?$/g, "")
    .replace(/^`([^`]+)`$/, "$1")
    .trim();
}
