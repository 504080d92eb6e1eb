export const EXIT = {
  ok: 0,
  gateFailed: 1,
  badInput: 2,
  /** Units are left in error or pending, or are too few for a gate to decide. */
  unfinished: 3,
  safetyFailed: 4,
  interrupted: 130,
} as const;
