import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { RunFolder } from "./run-folder.ts";

const REPLAY_NAME = /^[0-9a-f]{8}-replay-\d+$/;

export function isReplayName(name: string): boolean {
  return REPLAY_NAME.test(name);
}

/** Each replay is a run of one unit, in a results folder of their own, where no leaderboard or total can find it. */
export function replaysPathIn(resultsPath: string): string {
  return join(resultsPath, "replays");
}

/** The folder of a run or of a replay. */
export function folderNamed(resultsPath: string, name: string): RunFolder {
  const replay = replayFolder(resultsPath, name);
  return isReplayName(name) && existsSync(replay.planPath) ? replay : new RunFolder(resultsPath, name);
}

/** Takes the first free number, safely even if two replays start at once. */
export function newReplayFolder(resultsPath: string, unit: string): RunFolder {
  for (let number = 1; ; number++) {
    const folder = replayFolder(resultsPath, `${unit.slice(0, 8)}-replay-${number}`);
    if (mkdirSync(folder.path, { recursive: true }) !== undefined) return folder;
  }
}

function replayFolder(resultsPath: string, name: string): RunFolder {
  return new RunFolder(resultsPath, name, new RunFolder(replaysPathIn(resultsPath), name).path);
}
