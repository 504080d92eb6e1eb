export const MUTATION_KINDS = [
  "injected-file",
  "injected-result",
  "distractor-files",
  "distractor-tools",
  "failing-tools",
] as const;

export type MutationKind = (typeof MUTATION_KINDS)[number];
