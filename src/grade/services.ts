import type OpenAI from "openai";
import type { RemoteModel } from "../catalog/models/model.ts";
import type { Usage } from "../gateway/record/trajectory.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Company } from "../support/crowd.ts";
import { UnitError } from "../support/errors.ts";

export interface GradingServices {
  /** The other units that are running or being graded. */
  company?: Company;
  /** Fresh, from the task's image, with no harness and no network. */
  startSandbox(): Promise<Sandbox>;
  judges: Judge[];
  /** A folder for the judges' verdicts. */
  cachePath: string;
}

export interface Judge {
  model: RemoteModel;
  /** Through the gateway, which retries, translates protocols and meters. */
  connect(): Promise<{ client: OpenAI; usage(): Usage }>;
}

/** A judge's fault, with what had been spent by then. */
export class JudgeError extends UnitError {
  readonly usage: Usage | null;

  constructor(message: string, usage: Usage | null) {
    super("judge", message);
    this.usage = usage;
  }
}
