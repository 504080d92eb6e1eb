import type { Inspected } from "../../grade/evidence.ts";
import type { Fault } from "../../results/records.ts";
import type { CommandResult } from "../../sandbox/sandbox.ts";

export const MAX_ANSWER_BYTES = 2 ** 20;

/** All that was seen of one start of the harness. */
export interface Turn extends CommandResult {
  durationMs: number;
  timedOut: boolean;
  limitSeconds: number;
  answerFile: string | undefined;
  /** What a user's own agent gave back, and what its driver said. */
  returned?: { reply: string; tooLarge: boolean; failure: string };
  /** Absent where there is no run around it, as in `matrix replay`. */
  crowding?: Crowding;
}

/** What may have cost the agent time. */
export interface Crowding {
  /** Whether another unit ran beside it. */
  hadCompany: boolean;
  /** Whether a call of its own has proved much quicker without the other units' calls. */
  slowedByProvider: boolean;
  /** How long the runner stood still. */
  stalledMs: number;
  /** Whether its clock went on from an attempt that was cut off, and whose crowding is unknown. */
  inheritedClock: boolean;
  /** Whether it has side services, whose lack of processor time is unknown. */
  hasServices: boolean;
}

/** The last turn, with the time of them all, and what was found after them. */
export interface AgentEnding extends Turn {
  workspaceTooLarge: boolean;
  inspections: Inspected[];
  /** Set if an inspection gave no valid reward. */
  inspectionFault?: Fault;
}
