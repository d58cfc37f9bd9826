/** A function's Code tab, which lays out the editor, the test panel, the assistant and the log. */

import { Play, Sparkles } from "lucide-preact";
import { useState } from "preact/hooks";
import { type FunctionDetail, useHasAssistant } from "../../api/queries";
import { languageOf } from "../../lib/languages";
import { useFileDrop } from "../../ui/Dropzone";
import { ArchivePane, ReplaceArchive } from "./ArchivePane";
import { Assistant } from "./Assistant";
import { CodePane } from "./CodePane";
import { Logs } from "./Logs";
import { useProblems } from "./SourceEditor";
import { TestPanel } from "./TestPanel";
import { useEditing } from "./useEditing";

export function CodeTab({ fn }: { fn: FunctionDetail }) {
  const editing = useEditing(fn);
  // Unsaved edits stay in the editor even if somebody has since replaced the code with a zip.
  const isCode = fn.source_type === "code" || editing.unsaved;
  const problems = useProblems(languageOf(fn.language), isCode ? editing.source.code : "");
  const hasAssistant = useHasAssistant() && isCode && !fn.read_only;
  const [wantsAssistant, setWantsAssistant] = useState(false);
  const [suggestion, setSuggestion] = useState<string>();
  const [failure, setFailure] = useState<string>();
  const [uploading, setUploading] = useState<{ file?: File }>();
  const dropping = useFileDrop((file) => !fn.read_only && setUploading({ file }));
  const onAssistant = wantsAssistant && hasAssistant;
  const latestError =
    problems?.map(({ line, message }) => `Line ${line}: ${message}`).join("\n") ||
    editing.deploy.error?.message ||
    failure;

  return (
    <div class="code-tab">
      <section class="card pane code" aria-label="Code">
        {isCode ? (
          <CodePane
            fn={fn}
            editing={editing}
            problems={problems}
            suggestion={suggestion}
            onReviewed={() => setSuggestion(undefined)}
            onUpload={() => setUploading({})}
          />
        ) : (
          <ArchivePane fn={fn} onUpload={() => setUploading({})} />
        )}
      </section>
      <section class="card pane side" aria-label={onAssistant ? "Assistant" : "Test"}>
        <div class="pane-bar">
          <div class="tabs">
            <button type="button" aria-current={!onAssistant} onClick={() => setWantsAssistant(false)}>
              <Play />
              Test
            </button>
            {hasAssistant && (
              <button type="button" aria-current={onAssistant} onClick={() => setWantsAssistant(true)}>
                <Sparkles />
                Assistant
              </button>
            )}
          </div>
        </div>
        <div class="pane-body" hidden={onAssistant}>
          <TestPanel fn={fn} visible={!onAssistant} unsaved={editing.unsaved} onFailure={setFailure} />
        </div>
        {hasAssistant && (
          <div class="pane-body" hidden={!onAssistant}>
            <Assistant
              language={fn.language}
              code={editing.source.code}
              latestError={latestError}
              onSuggestion={setSuggestion}
            />
          </div>
        )}
      </section>
      <Logs fn={fn} />
      {uploading && (
        <ReplaceArchive
          fn={fn}
          file={uploading.file}
          over={dropping}
          onFile={(file) => setUploading({ file })}
          onClose={() => setUploading(undefined)}
        />
      )}
    </div>
  );
}
