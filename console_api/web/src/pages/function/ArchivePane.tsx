/** The file viewer for a function that was deployed as a zip, and the dialog that uploads a new zip. */

import { FileArchive, FileQuestionMark, Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { type FunctionDetail, ifUnchanged } from "../../api/queries";
import { upload } from "../../api/upload";
import { Editor } from "../../editor/Editor";
import { languageOf } from "../../lib/languages";
import { Button } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import type { FileProps } from "../../ui/Dropzone";
import { EmptyState } from "../../ui/Feedback";
import { asOptions, Select, TextField } from "../../ui/Field";
import { toast } from "../../ui/Toasts";
import { ArchivePicker, requireArchive } from "./ArchivePicker";
import { LiveRevision } from "./CodePane";
import { DeployProgress } from "./DeployProgress";
import { ReadOnlyNotice } from "./ReadOnlyNotice";

/** A read-only view of the files of a function that was deployed as a zip. */
export function ArchivePane({ fn, onUpload }: { fn: FunctionDetail; onUpload: () => void }) {
  const [chosen, setChosen] = useState(languageOf(fn.language).mainFile);
  const file = fn.files.find(({ path }) => path === chosen) ?? fn.files.find(({ text }) => text) ?? fn.files[0];

  return (
    <>
      <div class="pane-bar">
        <FileArchive class="muted" />
        <div class="grow">
          {file && (
            <Select
              class="input mono files"
              aria-label="File"
              options={asOptions(fn.files.map(({ path }) => path))}
              value={file.path}
              onValue={setChosen}
            />
          )}
        </div>
        {!fn.read_only && (
          <Button small icon={Upload} onClick={onUpload}>
            Upload a new zip
          </Button>
        )}
      </div>
      <ReadOnlyNotice fn={fn} />
      <div class="pane-body">
        {file && file.text !== null ? (
          <Editor filename={file.path} value={file.text} />
        ) : (
          <EmptyState icon={FileQuestionMark} title="Nothing to show">
            {file ? "This file is large, or is not text." : "The console cannot read this function's archive."}
          </EmptyState>
        )}
      </div>
      <div class="pane-foot">
        <span class="grow truncate">{fn.archive_filename ?? "A zip"}, read-only</span>
        <LiveRevision fn={fn} />
      </div>
    </>
  );
}

interface Props extends FileProps {
  fn: FunctionDetail;
  onClose: () => void;
}

export function ReplaceArchive({ fn, onClose, ...picker }: Props) {
  const [entrypoint, setEntrypoint] = useState("");
  const [uploaded, setUploaded] = useState<number>();
  const deploy = async () => {
    const fields = { archive: requireArchive(picker.file), entrypoint };
    const url = `/console/api/functions/${fn.name}/archive`;
    await upload({ method: "PUT", url, fields, headers: ifUnchanged(fn).headers, onProgress: setUploaded }).finally(
      () => setUploaded(undefined),
    );
    toast(`Deployed ${fn.name}`);
  };

  return (
    <FormDialog
      title={`Deploy a zip to ${fn.name}`}
      action="Deploy"
      incomplete={!picker.file}
      onSubmit={deploy}
      onClose={onClose}
    >
      <ArchivePicker {...picker} language={fn.language ?? undefined} entrypoint={entrypoint} />
      <TextField label="Entrypoint" mono placeholder="Automatic" value={entrypoint} onValue={setEntrypoint} />
      {uploaded !== undefined && <DeployProgress name={fn.name} uploaded={uploaded} />}
    </FormDialog>
  );
}
