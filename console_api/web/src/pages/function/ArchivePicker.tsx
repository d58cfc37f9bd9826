/** Lets the user choose a zip, and shows what the server's check finds in it. */

import { useMutation, useQuery } from "@tanstack/preact-query";
import { LoaderCircle, Sparkles } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, changesNothing, dataOf, type Schemas } from "../../api/client";
import { MAX_ARCHIVE_BYTES, useHasAssistant } from "../../api/queries";
import { multipart } from "../../api/upload";
import { bytes, plural } from "../../lib/format";
import { useDebounced } from "../../lib/hooks";
import { languageOf } from "../../lib/languages";
import { Button } from "../../ui/Button";
import { Dropzone, type FileProps } from "../../ui/Dropzone";
import { ErrorNotice, Notice } from "../../ui/Feedback";
import { AUTO_CHECK_BYTES, describeProblem, identityOf, lintQuery } from "./checks";
import { ModelReply, readModelReply } from "./ModelReply";

function sizeProblem(file: File): string | undefined {
  if (file.size <= MAX_ARCHIVE_BYTES) return undefined;
  return `${file.name} is ${bytes(file.size)}, and the limit is ${bytes(MAX_ARCHIVE_BYTES)}. Leave out installed dependencies: they are installed for you.`;
}

/** Returns the zip, or throws if there is none or it is too large. */
export function requireArchive(file: File | undefined): File {
  if (!file) throw new Error("Choose a zip first.");
  if (sizeProblem(file)) throw new Error("Choose a smaller zip.");
  return file;
}

interface CheckProps {
  language: string | undefined;
  entrypoint: string;
  /** The function whose files the zip is to replace. */
  replacing?: string;
}

export function ArchivePicker({ file, onFile, over, ...check }: FileProps & CheckProps) {
  const problem = file && sizeProblem(file);
  return (
    <div class="stack">
      <Dropzone file={file} onFile={onFile} over={over} limit={MAX_ARCHIVE_BYTES} />
      <ErrorNotice error={problem} />
      {file && !problem && <ArchiveCheck key={identityOf(file)} archive={file} {...check} />}
    </div>
  );
}

function ArchiveCheck({ archive, language, entrypoint: typed, replacing }: CheckProps & { archive: File }) {
  const entrypoint = useDebounced(typed, 800);
  const form = multipart({ archive, language, entrypoint, function: replacing });
  const [wanted, setWanted] = useState(archive.size <= AUTO_CHECK_BYTES);
  const [explanation, setExplanation] = useState("");
  const hasAssistant = useHasAssistant();
  const lint = useQuery({
    ...lintQuery(archive, language, entrypoint, replacing),
    enabled: wanted,
  });
  const explain = useMutation({
    meta: changesNothing,
    mutationFn: async () =>
      readModelReply(
        await dataOf(api.POST("/console/api/ai/explain-archive", { ...form, parseAs: "stream" })),
        setExplanation,
      ),
  });

  return (
    <>
      {lint.isFetching && (
        <p class="row muted" role="status">
          <LoaderCircle class="spin" />
          Checking the files…
        </p>
      )}
      {lint.data && <Findings lint={lint.data} />}
      <ErrorNotice error={lint.error ?? explain.error} />
      {explanation && <ModelReply text={explanation} />}
      {(!wanted || (hasAssistant && !explain.isSuccess)) && (
        <div class="row">
          {!wanted && (
            <Button small onClick={() => setWanted(true)}>
              Check the files
            </Button>
          )}
          {hasAssistant && !explain.isSuccess && (
            <Button small icon={Sparkles} busy={explain.isPending} onClick={() => explain.mutate()}>
              Explain this zip
            </Button>
          )}
        </div>
      )}
    </>
  );
}

function Findings({ lint: { ok, errors, language, entrypoint, checked, skipped } }: { lint: Schemas["LintResult"] }) {
  const lines = errors.map(({ file, ...rest }) => describeProblem({ ...rest, path: file }));
  return (
    <Notice tone={ok ? "good" : "warn"}>
      {ok ? (
        <>
          {languageOf(language).label}: no problems in {plural(checked.length, "file")}.{entrypoint && " It starts at "}
          <code>{entrypoint}</code>
        </>
      ) : (
        <>
          The check found {plural(errors.length, "problem")}. Fix the zip and drop it again.
          <pre tabIndex={0}>{lines.join("\n")}</pre>
        </>
      )}
      {skipped.length > 0 && (
        <details class="small">
          <summary>{skipped.length} not checked</summary>
          <pre tabIndex={0}>{skipped.map(({ file, reason }) => `${file}: ${reason}`).join("\n")}</pre>
        </details>
      )}
    </Notice>
  );
}
