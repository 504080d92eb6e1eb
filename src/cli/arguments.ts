import { InvalidArgumentError } from "commander";
import { splitList } from "../support/split-list.ts";

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text.trim())) throw new InvalidArgumentError("Give a whole number, 1 or more.");
  return Number(text);
}

export function dollars(text: string): number {
  const amount = text.trim().replace(/^\$/, "");
  if (!/^\d*\.?\d+$/.test(amount) || Number(amount) === 0)
    throw new InvalidArgumentError("Give dollars above 0, such as 12.50.");
  return Number(amount);
}

/** The flag may be repeated. */
export function commaList(text: string, earlier: string[] = []): string[] {
  const items = splitList(text);
  if (items.length === 0) throw new InvalidArgumentError("Give at least one name.");
  return [...earlier, ...items];
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function seedNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text.trim())) throw new InvalidArgumentError("Give a whole number, 0 or more.");
  return Number(text);
}
