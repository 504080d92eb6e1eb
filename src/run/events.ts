import type { Unit } from "../plan/plan.ts";
import type { UnitState } from "./unit-state.ts";

export type RunEvent =
  | { type: "build"; image: string; state: "started" | "finished" }
  | { type: "unit"; unit: Unit; state: UnitState }
  /** Some units will be left pending. Each reason is given once. */
  | { type: "held"; reason: string };
