/** Lenient views of JSON from harnesses and providers: a value of the wrong type reads as an absent one. */

import { messageOf } from "./errors.ts";
import { excessOfJson } from "./json-limits.ts";

export type Json = Record<string, unknown>;

export function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function objectOf(value: unknown): Json {
  return isObject(value) ? value : {};
}

export function objectsOf(value: unknown): Json[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function stringOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function stringsOf(value: unknown): string[] {
  return [value].flat().filter((item) => typeof item === "string");
}

export function numberOf(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value) ? value : undefined;
}

export function booleanOf(value: unknown): boolean | undefined {
  return typeof value === "boolean" ? value : undefined;
}

/** Undefined if the text is not JSON, or is past the limits of JSON. */
export function parseJson(text: string, maxDepth?: number): unknown {
  return jsonOrProblem(text, maxDepth).value;
}

/** `problem` completes "it …". */
export function jsonOrProblem(text: string, maxDepth?: number): { value?: unknown; problem?: string } {
  const excess = excessOfJson(text, maxDepth);
  if (excess) return { problem: excess };
  try {
    return { value: JSON.parse(text) };
  } catch (error) {
    return { problem: `is not JSON (${messageOf(error)})` };
  }
}
