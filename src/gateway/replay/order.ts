import type { Model } from "../../catalog/models/model.ts";
import type { Exchange } from "../record/exchanges.ts";
import type { WebRecord } from "../web/web-record.ts";
import type { Divergence } from "./matcher.ts";

/** Has a unit's calls answered from an earlier attempt. */
export interface ReplayOrder {
  /**
   * `repeat` never calls a model. `branch` goes live after `steps`, however the replay differed. `continue` goes live
   * at the recording's end, and gives up at the first divergence.
   */
  mode: "repeat" | "branch" | "continue";
  steps?: number;
  /**
   * Set if the recorded clock ran in a crowd. The agent's time is then measured anew, and each reply counts for what
   * its provider took for it, which is measured again too if the crowd was at the `provider`.
   */
  retimes?: "host" | "provider";
  exchanges: Exchange[];
  web?: WebRecord;
  /** Why the recorded agent made no more calls. */
  ending: "finished" | "timeout" | "cut off";
  /** The model that was recorded. The harness is told of this one, since it may pick its prompts and tools by it. */
  model: Model;
  /** Whether another model takes over. */
  changesModel: boolean;
}

export interface ReplayOutcome {
  /** How many steps were given their recorded reply. */
  steps: number;
  wentLive: boolean;
  /** The first few, in the order in which they were met. */
  divergences: Divergence[];
  /** Why the agent was stopped, if the replay could not go on. */
  halted?: string;
}
