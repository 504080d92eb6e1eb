import type { SandboxBackend, SandboxEvent } from "./sandbox.ts";
import type { BackendSettings } from "./settings.ts";

/** Opens the chosen back end, loading only its code. Settings that cannot work are refused here, with an `InputError`. */
export async function openBackend(
  owner: string,
  settings: BackendSettings = {},
  onEvent: (event: SandboxEvent) => void = () => {},
  signal?: AbortSignal,
): Promise<SandboxBackend> {
  if (settings.kind === "kubernetes") {
    const { openKubernetes } = await import("./kubernetes/open.ts");
    return openKubernetes(owner, settings, onEvent, signal);
  }
  const { openDocker } = await import("./docker/open.ts");
  return openDocker(owner, settings, onEvent);
}
