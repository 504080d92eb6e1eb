import type { Unit } from "../plan/plan.ts";
import type { SandboxEvent } from "../sandbox/sandbox.ts";
import type { UnitState } from "./unit-state.ts";

export type RunEvent =
  | SandboxEvent
  | { type: "unit"; unit: Unit; state: UnitState }
  /** Some units will be left pending. Each reason is given once. */
  | { type: "held"; reason: string };
