import { digestOf } from "../../../src/support/digest.ts";

const SEED = process.env.MATRIX_FAULT_SEED || "1";
const SCALE = Number(process.env.MATRIX_FAULT_SCALE || 1);
if (!(SCALE > 0 && SCALE <= 1)) throw new Error("MATRIX_FAULT_SCALE must be above 0 and at most 1.");

console.log(`MATRIX_FAULT_SEED=${SEED} MATRIX_FAULT_SCALE=${SCALE}`);

/** From 0 to below 1. It depends on the seed and on what is being decided, never on the order in which that happens. */
export function chance(...subject: unknown[]): number {
  return Number.parseInt(digestOf([SEED, subject]).slice(0, 12), 16) / 16 ** 12;
}

export function scaled(fullSize: number, least = 1): number {
  return Math.max(least, Math.round(fullSize * SCALE));
}
