import type { Work } from "../../data.ts";
import { bytes, counted } from "../format.ts";
import { Section } from "./section.tsx";
import { Fold, StoredText } from "./text.tsx";

export function Files({ workspace }: Pick<Work, "workspace">) {
  const { files = [], fileCount = 0 } = workspace ?? {};
  const some = fileCount > files.length ? `${files.length} of ` : "";
  const note = workspace
    ? `${some}${counted(fileCount, "file")} in the final workspace, newest first.`
    : "Its evidence is missing.";
  return (
    <Section title="Files" note={note}>
      <ul class="files">
        {files.map(({ path, size, text }) => (
          <li key={path}>
            <Fold
              summary={
                <>
                  <bdi>{path}</bdi> <small>{bytes(size)}</small>
                </>
              }
            >
              {text ? <StoredText name={text} kind="code" /> : <p class="note">Not text, so not shown.</p>}
            </Fold>
          </li>
        ))}
      </ul>
    </Section>
  );
}
