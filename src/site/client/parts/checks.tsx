import type { Check } from "../../data.ts";
import { percent, points, words } from "../format.ts";
import { useSite } from "../site.ts";
import { Section } from "./section.tsx";
import { Text } from "./text.tsx";

const HIDDEN = (
  <>
    Names, details and a judge's reasons can quote the answer, so only a site built with <code>--with-answers</code> has
    them.
  </>
);

export function Checks({ checks }: { checks: Check[] }) {
  const { hasAnswers } = useSite();
  return (
    <Section title="Checks" note={checks.length === 0 ? "It has no grade." : !hasAnswers && HIDDEN}>
      <ol class="checks">
        {checks.map(({ name, kind, category, weight, score, passed, detail }, index) => (
          <li key={index}>
            <span
              class={`outcome ${passed ? "passed" : "failed"}`}
              role="img"
              aria-label={passed ? "Passed" : "Failed"}
            />
            <span>
              <bdi>{name ?? `Check ${index + 1}`}</bdi>{" "}
              <small>
                {words(kind)}
                {category !== "correctness" && `, ${category}`}
                {weight > 0 && ` · ${percent(weight)} of the score`}
              </small>
            </span>
            <span class="number">{points(score)}</span>
            {detail && <Text text={detail} kind="prose" />}
          </li>
        ))}
      </ol>
    </Section>
  );
}
