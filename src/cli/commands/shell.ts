import { openUnitShell } from "../../library/units/replay.ts";
import type { BuildGrants } from "../../plan/grants.ts";
import { runPiped } from "../../run/shell/pipes.ts";
import { runInTerminal } from "../../run/shell/terminal.ts";
import { UnitError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { interruptSignal } from "../interrupt.ts";
import { printableLine, printableText } from "../output/text.ts";
import { unitTitle } from "../output/unit.ts";
import { showPreparation } from "../progress.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

interface Flags extends SandboxFlags, BuildGrants {
  where?: string[];
}

export default async function shell(id: string, argv: string[], flags: Flags): Promise<number> {
  const signal = interruptSignal();
  const { stdin, stdout, stderr } = process;
  try {
    await using opened = await openUnitShell(".", id, argv, {
      ...splitSandbox(flags),
      signal,
      onEvent: showPreparation,
    });
    const { unit, sandbox, command, notes } = opened;
    for (const note of notes) console.error(note);
    if (!stdin.isTTY || !stdout.isTTY) return await runPiped(sandbox, command, { stdin, stdout, stderr });

    if (argv.length === 0) console.error(printableLine(`${unitTitle(unit)}. No network, and nothing is saved.`));
    using raw = new DisposableStack();
    raw.adopt(stdin.setRawMode(true), () => stdin.setRawMode(false));
    return await runInTerminal(sandbox, command, { keys: stdin, screen: stdout, type: process.env.TERM });
  } catch (error) {
    if (signal.aborted) return EXIT.interrupted;
    if (!(error instanceof UnitError)) throw error;
    console.error(printableText(`error: ${error.message}`));
    return EXIT.unfinished;
  }
}
