import type { Ref } from "preact";
import type { ShownCall, ShownStep, ShownWork } from "../../data.ts";
import { counted, duration } from "../format.ts";
import { Section } from "./section.tsx";
import { Fold, StoredText, Text } from "./text.tsx";

interface Props extends Pick<ShownWork, "trajectory"> {
  /** The step that shows the failure. */
  marked: { number?: number | null; ref: Ref<HTMLLIElement> };
}

export function Trajectory({ trajectory, marked }: Props) {
  const { system, steps = [], stepCount = 0, served = [], hosts } = trajectory ?? {};
  const note = !trajectory
    ? "Its evidence is missing."
    : stepCount === 0
      ? "The harness called no model."
      : stepCount > steps.length && `Left out of the middle: ${counted(stepCount - steps.length, "step")}.`;
  return (
    <Section title="Trajectory" note={note}>
      {system && (
        <Fold summary="System prompt">
          <StoredText name={system} kind="code" />
        </Fold>
      )}
      {served.length > 0 && (
        <Fold summary="Calls of the task's tools, as they were served">
          {served.map((call, index) => (
            <CallView
              key={index}
              call={call}
              note={[call.step && `step ${call.step}`, call.forbidden && "forbidden"].filter(Boolean).join(", ")}
            />
          ))}
        </Fold>
      )}
      {hosts && (
        <Fold summary="Hosts that it asked for">
          <Text text={hosts} kind="code" />
        </Fold>
      )}
      <ol class="steps">
        {steps.map((step) => {
          const isMarked = step.number === marked.number;
          return (
            <li
              key={step.number}
              class={isMarked ? "marked" : ""}
              tabIndex={-1}
              ref={isMarked ? marked.ref : undefined}
            >
              <StepView step={step} isMarked={isMarked} />
            </li>
          );
        })}
      </ol>
    </Section>
  );
}

function StepView({ step, isMarked }: { step: ShownStep; isMarked: boolean }) {
  const { number, thread, startMs, prompt, reasoning, text, calls } = step;
  return (
    <>
      <h3>
        Step {number}
        {isMarked && " shows the failure"}{" "}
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
        <CallView key={index} call={call} />
      ))}
    </>
  );
}

function CallView({ call, note }: { call: ShownCall; note?: string }) {
  return (
    <div class="call">
      <p>
        <bdi>{call.name}</bdi> <small>{note}</small> {call.failed && <span class="outcome failed">Failed</span>}
      </p>
      {call.arguments && <Text text={call.arguments} kind="code" />}
      {call.result !== null && (
        <div class="result">
          <Text text={call.result || "(no output)"} kind="code" />
        </div>
      )}
    </div>
  );
}
