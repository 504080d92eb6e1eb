import type { Tests } from "./names.ts";
import type { Report } from "./read-log.ts";

const passes = (status: string | undefined) => status === "PASSED" || status === "XFAIL";
export const fails = (status: string | undefined) => status === "FAILED" || status === "ERROR";

export interface Outcome {
  /** The listed tests that keep the instance from being resolved, by the official rule. */
  unfixed: string[];
  broken: string[];
  /** Listed tests that were reported as failing and then as passing. The official rule believes the last report. */
  doubtful: string[];
}

export function outcomeOf(spec: Tests, reports: readonly Report[]): Outcome {
  const statuses = new Map(reports);
  const everFailed = new Set(reports.flatMap(([test, status]) => (fails(status) ? test : [])));
  const isLost = (test: string, maySkip: boolean) => {
    if (spec.fail_only) return statuses.get(test) === "FAILED";
    const status = statuses.get(test) ?? statusOfCutName(test, statuses);
    return !passes(status) && !(maySkip && status === "SKIPPED");
  };
  return {
    unfixed: spec.fail_to_pass.filter((test) => isLost(test, false)),
    broken: spec.pass_to_pass.filter((test) => isLost(test, true)),
    doubtful: [...spec.fail_to_pass, ...spec.pass_to_pass].filter(
      (test) => everFailed.has(test) && !fails(statuses.get(test)),
    ),
  };
}

/** Some lists cut a name inside its brackets. It stands for the tests that start so, if they all agree. */
function statusOfCutName(test: string, statuses: Map<string, string>): string | undefined {
  if (test.split("[").length <= test.split("]").length) return undefined;
  const found = [...statuses].flatMap(([name, status]) => (name.startsWith(test) ? status : []));
  return new Set(found.map(passes)).size === 1 ? found[0] : undefined;
}
