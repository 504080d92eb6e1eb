import { numbered } from "../../tests/support/synthetic-results.ts";

export function taggedTasks(count: number) {
  const tagsOf = (index: number) => ({
    scenario: [`area${index % 11}/part${index % 3}`],
    capability: ["tool-use", `skill${index % 6}`],
    complexity: [`L${1 + (index % 3)}`],
    modality: [index % 6 ? "text" : "multimodal"],
    environment: [index % 7 ? "closed" : "open"],
  });
  return Object.fromEntries(numbered("task", count).map((name, index) => [name, tagsOf(index)]));
}
