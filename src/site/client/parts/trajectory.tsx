import type { Step, Work } from "../../data.ts";
import { counted, duration } from "../format.ts";
import { Section } from "./section.tsx";
import { Fold, StoredText, Text } from "./text.tsx";

export function Trajectory({ trajectory }: Pick<Work, "trajectory">) {
  const { system, steps = [], stepCount = 0 } = trajectory ?? {};
  const note = !trajectory
    ? "Its evidence is missing."
    : stepCount === 0
      ? "The harness called no model."
      : stepCount > steps.length && `${counted(stepCount - steps.length, "step")} in the middle are left out.`;
  return (
    <Section title="Trajectory" note={note}>
      {system && (
        <Fold summary="System prompt">
          <StoredText name={system} kind="code" />
        </Fold>
      )}
      <ol class="steps">
        {steps.map((step) => (
          <StepView key={step.number} step={step} />
        ))}
      </ol>
    </Section>
  );
}

function StepView({ step: { number, thread, startMs, prompt, reasoning, text, calls } }: { step: Step }) {
  return (
    <li>
      <h3>
        Step {number}{" "}
        <small>
          at {duration(startMs)}
          {thread > 0 && ` · side conversation ${thread}`}
        </small>
      </h3>
      {prompt && (
        <Fold summary="What the model was told">
          <Text text={prompt} kind="prose" />
        </Fold>
      )}
      {reasoning && (
        <Fold summary="Reasoning">
          <Text text={reasoning} kind="prose" />
        </Fold>
      )}
      {text && <Text text={text} kind="prose" />}
      {calls.map((call, index) => (
        <div key={index} class="call">
          <p>
            <bdi>{call.name}</bdi> {call.failed && <span class="outcome failed">Failed</span>}
          </p>
          <Text text={call.arguments} kind="code" />
          {call.result !== null && <Text text={call.result || "(no output)"} kind="code" />}
        </div>
      ))}
    </li>
  );
}
