import type { Duplex } from "node:stream";
import type { HostVariable } from "../../catalog/access/access.ts";
import { roleOf } from "../../catalog/access/judge-variables.ts";
import type { JudgeCaller, JudgeSession, JudgeSpending } from "../../gateway/judge-session.ts";
import type { Destination } from "../../gateway/network/firewall.ts";
import type { Unit } from "../../plan/plan.ts";
import type { Fault } from "../../results/records.ts";
import { JUDGE_PORT } from "../../sandbox/layout.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { unlessAborted } from "../../support/abort.ts";
import { UnitError } from "../../support/errors.ts";
import { egressOptionsOf } from "../attempt/egress-options.ts";
import type { RunServices } from "../services.ts";

const ORIGIN = `http://127.0.0.1:${JUDGE_PORT}`;
const USUAL_VARIABLES = [
  "OPENAI_API_KEY",
  "OPENAI_BASE_URL",
  "OPENAI_API_BASE",
  "ANTHROPIC_API_KEY",
  "ANTHROPIC_BASE_URL",
  "MATRIX_MODEL",
].map((name): HostVariable => ({ name, required: true }));
/** Where a client goes that ignores the address in its variables. */
const PROVIDER_HOSTS = ["api.openai.com", "api.anthropic.com", "openrouter.ai"];

/** Lends the judge to one attempt's side services and inspections. It does nothing for a task that does not call it. */
export class JudgePort {
  readonly #open: (() => JudgeSession) | undefined;
  readonly #services = new Map<string, JudgeCaller>();
  /** Opened for the first caller, since a replay that may pay nothing can go as far as that. */
  #session: JudgeSession | undefined;

  constructor(unit: Unit, services: RunServices) {
    const { gateway, judges, runBudget } = services;
    const [judge] = unit.task.sandboxJudge ? judges : [];
    this.#open = judge && (() => gateway.openJudge(judge, egressOptionsOf(unit, "inspection", services), runBudget));
  }

  /** Call it before the agent starts, which could otherwise take the port and answer as the judge. */
  async listenIn(sandbox: Sandbox): Promise<void> {
    const accept = (connection: Duplex) => (this.#session ? this.#session.accept(connection) : connection.destroy());
    if (this.#open) await sandbox.listen(JUDGE_PORT, accept);
  }

  /** The variables of a side service, which hold until the attempt ends. */
  admitService(name: string, judgeEnv: readonly HostVariable[] | undefined): Record<string, string> {
    const { caller, env = {} } = this.#admit(judgeEnv) ?? {};
    if (caller) this.#services.set(name, caller);
    return env;
  }

  /** A service that got no answer may have failed the agent. Whether a call in flight gets one has yet to be seen. */
  async serviceFault(signal: AbortSignal): Promise<Fault | undefined> {
    const open = [...this.#services.values()].flatMap(({ calls }) => [...calls.values()]);
    if (open.length > 0) await unlessAborted(Promise.all(open), signal);
    const [name, caller] = [...this.#services].find(([, { failure }]) => failure) ?? [];
    return caller && { cause: "judge", message: unansweredMessage(`the service "${name}"`, caller) };
  }

  /**
   * Gives an inspection variables that hold only while it looks. Many verifiers take a failed call for a failed
   * criterion, so what one wrote after such a call is never used. `tried` gives the other servers that it asked for.
   */
  async lendTo<Found>(
    judgeEnv: readonly HostVariable[] | undefined,
    tried: () => readonly Destination[],
    look: (env: Record<string, string>) => Promise<Found>,
  ): Promise<Found> {
    const { caller, env = {} } = this.#admit(judgeEnv) ?? {};
    if (!caller) return look(env);
    const found = await look(env).finally(() => this.#session?.dismiss(caller));
    if (caller.failure) throw new UnitError("judge", unansweredMessage("the verifier", caller));
    const bypass = !caller.hasCalled && tried().find(({ host }) => PROVIDER_HOSTS.includes(host));
    if (!bypass) return found;
    throw new UnitError(
      "grader",
      `the verifier called ${bypass.host} itself, where the judge's key means nothing. Have it read OPENAI_BASE_URL or ANTHROPIC_BASE_URL.`,
    );
  }

  /** Gives what each call used. */
  async close(): Promise<JudgeSpending[]> {
    await this.#session?.close();
    return this.#session?.spending ?? [];
  }

  #admit(judgeEnv: readonly HostVariable[] | undefined) {
    if (!judgeEnv || !this.#open) return undefined;
    this.#session ??= this.#open();
    const { model } = this.#session.model;
    const caller = this.#session.admit();
    const entries = [...USUAL_VARIABLES, ...judgeEnv].map((variable) => {
      // Anthropic's clients add /v1 themselves.
      const address = variable.name.startsWith("ANTHROPIC_") ? ORIGIN : `${ORIGIN}/v1`;
      return [variable.as ?? variable.name, { key: caller.key, address, model }[roleOf(variable)]] as const;
    });
    return { caller, env: Object.fromEntries(entries) };
  }
}

function unansweredMessage(who: string, { failure }: JudgeCaller): string {
  return `${who} got no reply from the judge. ${failure}`;
}
