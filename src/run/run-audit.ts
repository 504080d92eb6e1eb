import { authorityOf, type RefusalListener } from "../gateway/network/egress.ts";
import { Redactor } from "../gateway/record/redactor.ts";
import { flagsOf, type Grants } from "../plan/grants.ts";
import type { Plan, Unit } from "../plan/plan.ts";
import { type AuditEvent, AuditTrail } from "../results/audit.ts";
import { RESULTS_FOLDER } from "../results/run-folder.ts";
import { withVariables } from "../sandbox/images/build-access.ts";
import { messageOf, RefusedError } from "../support/errors.ts";

/** For each stretch of a unit's life. The agent's trajectory has every one. */
const MAX_DESTINATIONS = 100;
const MAX_SUBJECT_LENGTH = 300;

export type Phase = "set-up" | "agent" | "inspection";

/** Writes what happens in one start of a run to the audit trail, without any granted value. */
export class RunAudit {
  readonly #trail: AuditTrail;
  readonly #granted: string[];
  readonly #redactor: Redactor;

  constructor({ resultsPath, run }: { resultsPath: string; run?: string }, command: string, grants: Grants) {
    this.#trail = new AuditTrail(resultsPath, command, run);
    this.#granted = grantedFlags(grants);
    this.#redactor = new Redactor((grants.allowEnv ?? []).map((name) => process.env[name] ?? ""));
  }

  /** Records the start, the grants and the tasks left out, and then how `work` ends. */
  async during<Result>(
    { detail, refused = [] }: { detail?: string; refused?: Plan["refused"] },
    signal: AbortSignal | undefined,
    work: () => Promise<Result>,
  ): Promise<Result> {
    this.#append([
      { event: "started", detail },
      ...this.#granted.map((subject): AuditEvent => ({ event: "granted", subject })),
      ...refused.map(({ id, refusal }): AuditEvent => ({ event: "task_refused", subject: id, detail: refusal })),
    ]);
    try {
      const result = await work();
      this.#note({ event: "ended", subject: signal?.aborted ? "interrupted" : "finished" });
      return result;
    } catch (error) {
      this.#noteRefusal(error);
      this.#note({ event: "ended", subject: "failed", detail: messageOf(error) });
      throw error;
    }
  }

  /** Records, and throws again, an error by which a run was refused before it began. */
  refusing(error: unknown): never {
    this.#noteRefusal(error);
    throw error;
  }

  /** Records each destination once, so that a flood of connections costs no more than one. */
  refusalsOf({ id: unit }: Unit, phase: Phase): RefusalListener {
    const seen = new Set<string>();
    return (destination, reason) => {
      const authority = authorityOf(destination);
      if (seen.size > MAX_DESTINATIONS || seen.has(authority)) return;
      const isOver = seen.add(authority).size > MAX_DESTINATIONS;
      const subject = isOver ? "further hosts" : this.#redactor.text(authority).slice(0, MAX_SUBJECT_LENGTH);
      this.#note({ event: "connection_refused", unit, subject, detail: `${phase}: ${isOver ? "not listed" : reason}` });
    };
  }

  #noteRefusal(error: unknown): void {
    if (error instanceof RefusedError) this.#note({ event: "run_refused", detail: error.message });
  }

  /** A full disk is reported where a record is saved, and must not be hidden by this. */
  #note(event: AuditEvent): void {
    try {
      this.#append([event]);
    } catch {}
  }

  #append(events: AuditEvent[]): void {
    this.#trail.append(this.#redactor.data(events));
  }
}

/** A command that keeps no results enters the project's trail only if it is granted something. */
export function auditedIfGranted<Result>(
  command: string,
  { grants, signal }: { grants: Grants; signal?: AbortSignal },
  work: (audit?: RunAudit) => Promise<Result>,
): Promise<Result> {
  if (grantedFlags(grants).length === 0) return work();
  const audit = new RunAudit({ resultsPath: RESULTS_FOLDER }, command, grants);
  return audit.during({}, signal, () => work(audit));
}

function grantedFlags(grants: Grants): string[] {
  return flagsOf({ ...grants, ...withVariables(grants), sealed: undefined });
}
