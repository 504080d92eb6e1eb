import type { V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import { UnitError } from "../../support/errors.ts";
import { SEAL } from "./pod-spec.ts";

const KEPT_MESSAGE_CHARACTERS = 1000;

/** A Pod that failed. Each kind calls for something else. */
export class PodError extends UnitError {
  /** `passing` may not happen to the next Pod, `forbidden` is admission's refusal and `unsealed` the init container's. */
  readonly kind: "passing" | "forbidden" | "unsealed" | "lasting";

  constructor(kind: PodError["kind"], message: string, cause: "sandbox" | "image" = "sandbox") {
    super(cause, message);
    this.kind = kind;
  }
}

export type PodState =
  { is: "unseen" | "starting" | "running" } | { is: "unscheduled"; reason: string } | { is: "failed"; error: PodError };

export const DELETED: PodState = { is: "failed", error: new PodError("passing", "its Pod was deleted") };

export function stateOf({ metadata, status = {} }: V1Pod): PodState {
  const condition = (type: string) => status.conditions?.find((each) => each.type === type);
  const disruption = condition("DisruptionTarget");
  if (disruption?.status === "True") return takenAway(disruption);
  if (status.phase === "Failed" && status.reason) return takenAway(status);
  if (metadata?.deletionTimestamp) return DELETED;

  const containers = status.containerStatuses ?? [];
  const error = [...(status.initContainerStatuses ?? []), ...containers].map(failureOf).find(Boolean);
  if (error) return { is: "failed", error };
  const scheduled = condition("PodScheduled");
  if (scheduled?.status !== "True") return { is: "unscheduled", reason: scheduled?.message ?? "" };
  if (containers.length === 0 || containers.some(({ state }) => !state?.running)) return { is: "starting" };
  return { is: "running" };
}

function takenAway({ reason, message }: { reason?: string; message?: string }): PodState {
  return {
    is: "failed",
    error: new PodError("passing", `the cluster ended its Pod: ${reason}. ${message ?? ""}`.trim()),
  };
}

function failureOf({ name, image, state: { waiting, terminated } = {} }: V1ContainerStatus): PodError | undefined {
  const said = (waiting ?? terminated)?.message?.slice(-KEPT_MESSAGE_CHARACTERS).trim() ?? "";
  switch (waiting?.reason ?? terminated?.reason) {
    case undefined:
    case "PodInitializing":
    case "ContainerCreating":
      return undefined;
    case "ErrImageNeverPull":
      return new PodError("lasting", missingOnNode(image), "image");
    case "ErrImagePull":
    case "ImagePullBackOff":
      return new PodError("passing", `A node could not pull ${image}. Check --image-pull-secret.\n${said}`, "image");
    case "ContainerStatusUnknown":
      return new PodError("passing", "its node lost the Pod");
  }
  if (!terminated) return new PodError("passing", `the container "${name}" did not start: ${waiting?.reason}. ${said}`);
  if (name === SEAL && terminated.exitCode === 1) return new PodError("unsealed", `the Pod is not sealed: ${said}`);
  // Admission may add init containers of its own.
  if (terminated.exitCode === 0) return undefined;
  const how = terminated.reason === "OOMKilled" ? "ran out of memory" : `ended with ${terminated.exitCode}`;
  return new PodError("passing", `the container "${name}" ${how}. ${said}`.trim());
}

function missingOnNode(image: string): string {
  return (
    `${image} is not on the node. Name a registry with --registry, or load every image that \`matrix images\` lists, ` +
    `as with \`kind load docker-image ${image}\` or \`minikube image load ${image}\`.`
  );
}
