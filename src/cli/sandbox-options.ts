import { type Command, Option } from "commander";
import { type ClusterSettings, SANDBOX_KINDS, type SandboxSettings } from "../sandbox/settings.ts";
import { InputError } from "../support/errors.ts";
import { splitList } from "../support/split-list.ts";

/** A flag that is given empty undoes its variable. */
const list = (text: string, earlier: string[] = []) => [...earlier, ...splitList(text)];

const everywhere = () => [
  option("--sandbox <kind>", `${SANDBOX_KINDS.join(" or ")} (default: docker)`),
  option("--runtime <name>", "Docker's runtime or the Pods' runtime class, such as gVisor's"),
];

const onKubernetes = () => [
  option("--kube-context <name>", "of the kubeconfig (default: its current one)"),
  option("--namespace <name>", "for the Pods (default: the context's)"),
  registryOption(),
  option("--image-pull-secret <name>", "the Secret with which nodes pull from it"),
  option("--prepared-images <file>", "use what `matrix images` built, and need no Docker engine"),
  option("--node-selector <labels>", "KEY=VALUE, separated by commas").argParser(list),
  option("--tolerations <taints>", "KEY, KEY=VALUE or KEY=VALUE:EFFECT, separated by commas").argParser(list),
];

export interface SandboxFlags extends ClusterSettings {
  sandbox?: string;
  runtime?: string;
}

export function registryOption(): Option {
  return option("--registry <host/path>", "push images here (default: use those already on the nodes)");
}

/** Gives a command that starts sandboxes the flags that say where. */
export function withSandboxOptions(command: Command): Command {
  command.optionsGroup("Sandboxes:");
  for (const each of everywhere()) command.addOption(each);
  command.optionsGroup("With --sandbox kubernetes:");
  for (const each of onKubernetes()) command.addOption(each);
  return command.optionsGroup("Options:").hook("preAction", refuseStrayFlags);
}

/** For a command that only looks into an engine or a cluster. */
export function withClusterChoice(command: Command): Command {
  const choices = [...everywhere(), ...onKubernetes()].filter((each) =>
    ["sandbox", "kube-context", "namespace"].includes(each.name()),
  );
  for (const each of choices) command.addOption(each);
  return command.hook("preAction", refuseStrayFlags);
}

/** Gathers those flags into one setting. */
export function splitSandbox<Flags extends SandboxFlags>(flags: Flags) {
  const { sandbox: kind, runtime, kubeContext, namespace, registry, ...rest } = flags;
  const { imagePullSecret, preparedImages, nodeSelector, tolerations, ...others } = rest;
  const given = {
    runtime,
    kubeContext,
    namespace,
    registry,
    imagePullSecret,
    preparedImages,
    nodeSelector,
    tolerations,
  };
  const filled = Object.entries(given).filter(([, value]) => value?.length);
  const sandbox: SandboxSettings = { kind: kindOf(kind), ...Object.fromEntries(filled) };
  return { ...others, sandbox };
}

/** The ones that were typed, as words. Variables will still be set when they are used again. */
export function typedSandboxFlags(command: Command): string[] {
  return typed(command, [...everywhere(), ...onKubernetes()]).flatMap((each) => [
    `--${each.name()}`,
    String(command.getOptionValue(each.attributeName())),
  ]);
}

function option(flags: string, description: string): Option {
  const made = new Option(flags, description);
  return made.env(`MATRIX_${made.name().toUpperCase().replaceAll("-", "_")}`);
}

function kindOf(text: string | undefined): SandboxSettings["kind"] {
  const kind = SANDBOX_KINDS.find((name) => name === (text?.trim().toLowerCase() || "docker"));
  if (kind) return kind;
  throw new InputError(`--sandbox (or MATRIX_SANDBOX): there is no "${text}". Give ${SANDBOX_KINDS.join(" or ")}.`);
}

function refuseStrayFlags(command: Command): void {
  const [stray] = typed(command, onKubernetes());
  if (stray && kindOf(command.opts().sandbox) !== "kubernetes")
    throw new InputError(`${stray.long} is for a cluster. Add --sandbox kubernetes, or leave it out.`);
}

function typed(command: Command, options: Option[]): Option[] {
  return options.filter((each) => command.getOptionValueSource(each.attributeName()) === "cli");
}
