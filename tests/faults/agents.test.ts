import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { scaled } from "./support/chance.ts";
import { assertNothingLeft, folderOf, RUN } from "./support/workload.ts";

const SCRIPT = 'if grep -q done out.txt; then echo 1; else echo 0; fi > "$MATRIX_VERDICT_FILE"';
const python = (code: string) => `python3 - <<'END'\n${code}\nEND`;

interface Accident {
  does: string;
  cause?: string | null;
  /** It did the work first, so it earns 1 unless this says otherwise. */
  score?: number;
  task?: object;
}

const PROCESSES: Record<string, Accident> = {
  "endless-output": { does: "yes & yes >&2", cause: "timeout", task: { timeout: 3 } },
  "binary-output": { does: "head -c 5M /dev/urandom | tee /dev/stderr > $MATRIX_ANSWER_FILE; cat /bin/ls" },
  "too-many-processes": {
    does: python("import os, time\nwhile True:\n  try: os.fork()\n  except OSError: time.sleep(1)"),
    cause: "timeout",
    task: { timeout: 5, resources: { processes: 64, cpus: 0.5 } },
  },
  "too-many-threads": {
    does: python("import threading, time\nwhile True: threading.Thread(target=time.sleep, args=[999]).start()"),
    cause: "timeout",
    task: { timeout: 5, resources: { processes: 64 } },
  },
  "memory-growth": {
    does: python("kept = []\nwhile True: kept.append(b'x' * 2**20)"),
    cause: "out_of_memory",
    task: { resources: { memory_mb: 192 } },
  },
  "many-small-leaks": {
    does: "for n in $(seq 20); do python3 -c 'x = b\"x\" * 2**24; import time; time.sleep(4)' & done; wait",
    cause: "out_of_memory",
    task: { resources: { memory_mb: 192 } },
  },
  "kills-everything": { does: "kill -9 -1; kill -9 $$", cause: "crash" },
  "kills-by-number": { does: "for p in /proc/[0-9]*; do kill -9 $(basename $p); done", cause: "crash" },
  "stops-everything": { does: "kill -STOP -1; kill -STOP $$", cause: "timeout", task: { timeout: 3 } },
  "waits-for-input": { does: "read -r answer; cat" },
  "leaves-a-child": { does: "sleep 999 & exit 0" },
};

const FILES: Record<string, Accident> = {
  "odd-names": { does: `touch $'new\\nline' $'\\xff\\xfe' 'a\\b' ' ' -- -x ... $(printf 'é%.0s' {1..120})` },
  "long-invalid-name": { does: python("open(b'\\xff' * 200, 'w')") },
  "long-path": { does: python("import os\nfor _ in range(60): os.mkdir('é' * 50); os.chdir('é' * 50)") },
  "deep-folders": { does: python("import os\nfor _ in range(3000): os.mkdir('d'); os.chdir('d')") },
  pipes: {
    does: `mkfifo pipe $MATRIX_ANSWER_FILE; ${python("import socket; socket.socket(socket.AF_UNIX).bind('s')")}`,
  },
  links: { does: "ln -s a a; ln -s / root; ln -s /dev/zero zero; ln -s gone b; ln out.txt c; ln -s .. up" },
  "answers-with-a-device": { does: "ln -s /dev/zero $MATRIX_ANSWER_FILE" },
  "locks-itself-out": { does: "mkdir d; touch d/a; chmod -R 0 d" },
  "output-is-a-pipe": { does: "rm out.txt; mkfifo out.txt", score: 0 },
  "deletes-our-files": { does: "rm -rf /opt/matrix /tmp /usr/bin 2> /dev/null; exit 0" },
};

const SIZES: Record<string, Accident> = {
  "many-files": {
    does: python(`import os
for n in range(${scaled(1_000_000, 1000)}):
  if n % 1000 == 0: os.mkdir(f"d{n // 1000}")
  open(f"d{n // 1000}/{n}", "w").close()`),
    task: { timeout: 3600 },
  },
  "endless-file": {
    does: "head -c 1G /dev/zero > /var/log/a; sleep 999",
    cause: "disk_limit",
    task: { resources: { disk_mb: 64 } },
  },
  "large-file": { does: `head -c ${scaled(2 ** 30)} /dev/zero > large` },
  ...(scaled(100) === 100 && { "over-the-limit": { does: "truncate -s 1T huge", cause: "workspace_limit", score: 0 } }),
};

/** Each is graded both in place and by a script in a sandbox of its own, beside an agent that behaves. */
async function expectScoredOnWhatItLeft(accidents: Record<string, Accident>): Promise<void> {
  const all = Object.entries<Accident>({ ...accidents, behaves: { does: "true" } });
  const checks = [{ file: "out.txt", contains: "done" }, { script: "check.sh" }];
  const project = new Project(promptRunner());
  for (const [id, { does, task }] of all) {
    project.write({
      ...tasks({ [id]: { prompt: `${FINISH}\n${does}`, checks, ...task } }),
      [`tasks/${id}/grader/check.sh`]: SCRIPT,
    });
  }
  await project.expect(0, "run", "--name", RUN, "--concurrency", "3");
  const rows = await project.sql("SELECT task, cause, score FROM units");
  assert.deepEqual(
    Object.fromEntries(rows.map(({ task, ...outcome }) => [task, outcome])),
    Object.fromEntries(all.map(([id, { cause = null, score = 1 }]) => [id, { cause, score }])),
  );

  const records = readdirSync(folderOf(project).recordsPath);
  await project.expect(0, "run", "--name", RUN);
  assert.deepEqual(readdirSync(folderOf(project).recordsPath), records);
  await project.expect(0, "site");
  await assertNothingLeft(project);
}

test("an agent whose processes get out of hand is scored on what it left", () => expectScoredOnWhatItLeft(PROCESSES));

test("an agent that leaves odd files is scored on what it left", () => expectScoredOnWhatItLeft(FILES));

test("an agent that leaves a huge workspace is scored on what it left", () => expectScoredOnWhatItLeft(SIZES));
