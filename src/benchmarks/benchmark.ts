import type { TaskFormat } from "../catalog/tasks/format.ts";
import type { CheckKind } from "../grade/checks/kind.ts";
import type { Exporter } from "../results/exporter.ts";
import type { Aggregate } from "../results/records.ts";

/** All that matrix knows of an outside benchmark. Many commands load this, so it imports its large parts when used. */
export interface Benchmark {
  /** Its tasks' `format`, and its name in `matrix export`. */
  name: string;
  tasks: TaskFormat;
  checks?: CheckKind[];
  /** Shares that its checks report, for slices and gates. Each begins with the `source` tag of its tasks and `_`. */
  measures?: string[];
  /** Its terms forbid publishing the questions and answers of tasks whose `source` tag is its name. */
  isGated?: boolean;
  exporter?(): Promise<{ default: Exporter }>;
  /** Reads one JSON file of the scores that its leaderboard publishes. */
  submissions?(): Promise<{ default: (path: string) => Aggregate }>;
}
