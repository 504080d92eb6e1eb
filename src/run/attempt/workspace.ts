import type { Unit } from "../../plan/plan.ts";
import type { SandboxImage } from "../../sandbox/sandbox.ts";

/** A task may work wherever its image does, which is known only once that is built. An image that says `/` chose nothing. */
export function withSettledWorkspace(unit: Unit, image: SandboxImage): Unit {
  const { environment } = unit.task;
  const workspace = environment.imageWorkspace === "workdir" && image.workdir !== "/" ? image.workdir : undefined;
  return workspace ? { ...unit, task: { ...unit.task, environment: { ...environment, workspace } } } : unit;
}
