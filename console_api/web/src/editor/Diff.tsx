/** A read-only view of the differences between two versions of one file. */

import { EditorState } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { useEffect, useRef } from "preact/hooks";
import { baseSetup, changesFrom, grammarFor } from "./setup";

export function Diff({ filename, before, after }: { filename: string; before: string; after: string }) {
  const host = useRef<HTMLDivElement>(null);

  useEffect(() => {
    // Removed lines are coloured once, as they are drawn, so the grammar has to be there first.
    const view = grammarFor(filename).then(
      (grammar) =>
        new EditorView({
          parent: host.current ?? undefined,
          doc: after,
          extensions: [
            baseSetup(`Changes to ${filename}`),
            grammar,
            EditorState.readOnly.of(true),
            EditorView.editable.of(false),
            EditorView.lineWrapping,
            changesFrom(before),
          ],
        }),
    );
    return () => void view.then((created) => created.destroy());
  }, [filename, before, after]);

  return <div class={before ? "editor" : "editor all-new"} ref={host} />;
}
