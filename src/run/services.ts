import type { RemoteModel } from "../catalog/models/model.ts";
import type { Gateway } from "../gateway/gateway.ts";
import type { Account, GatewayUnit } from "../gateway/unit.ts";
import { JudgeError } from "../grade/services.ts";
import type { Unit } from "../plan/plan.ts";
import type { Fault } from "../results/records.ts";
import type { RunFolder } from "../results/run-folder.ts";
import type { SandboxBackend, SandboxEvent } from "../sandbox/sandbox.ts";
import type { Company } from "../support/crowd.ts";
import { messageOf, UnitError } from "../support/errors.ts";
import type { ImageOrigins } from "./attempt/image-origins.ts";
import type { RunAudit } from "./run-audit.ts";
import type { UnitState } from "./unit-state.ts";

export type RunEvent =
  | SandboxEvent
  | { type: "unit"; unit: Unit; state: UnitState }
  /** Some units will be left pending. Each reason is given once. */
  | { type: "held"; reason: string };

export type UnitBackend = Pick<SandboxBackend, "description" | "images" | "start">;
export type MeasuredBackend = UnitBackend & Pick<SandboxBackend, "readHost">;

/** What every unit of a run shares. */
export interface RunServices {
  folder: RunFolder;
  backend: UnitBackend;
  gateway: Gateway;
  judges: RemoteModel[];
  /** Of one unit, in a run with a cost limit. */
  runBudget?: Account;
  /** Of one unit, whose pair may not have worked yet. */
  onToolTurn?: GatewayUnit["onToolTurn"];
  origins?: ImageOrigins;
  audit?: RunAudit;
  /** Given to one piece of a unit's work at a time. Absent where there is no run around it. */
  company?: Company;
  /** Stops the units in flight, leaving them pending. */
  signal: AbortSignal;
}

export function faultOf(error: unknown, signal: AbortSignal): Fault {
  if (signal.aborted) {
    const { reason } = signal;
    const isOwn = reason instanceof UnitError && reason.cause === "interrupted";
    return { cause: "interrupted", message: isOwn ? reason.message : "the run was stopped" };
  }
  if (error instanceof JudgeError) return { cause: error.cause, message: error.message, judgeUsage: error.usage };
  if (error instanceof UnitError) return { cause: error.cause, message: error.message, crowded: error.crowded };
  return { cause: "runner", message: messageOf(error) };
}
