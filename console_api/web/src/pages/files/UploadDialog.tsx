/** The dialog that adds files or a folder from the user's computer to the project. */

import { FolderUp, Upload as UploadIcon } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { MAX_ARCHIVE_BYTES } from "../../api/queries";
import { bytes, plural, someOf } from "../../lib/format";
import { cleanPath, pathChecker } from "../../lib/paths";
import { byPath, type ProjectFile } from "../../lib/project";
import { sortUploads } from "../../lib/uploadPaths";
import { FormDialog } from "../../ui/Dialog";
import { ErrorNotice } from "../../ui/Feedback";
import { TextField } from "../../ui/Field";
import { readUpload, type Upload, uploadsOf } from "./uploads";

interface Props {
  files: readonly ProjectFile[];
  uploads: Upload[];
  onUploads: (uploads: Upload[]) => void;
  /** Whether a file is being dragged over the page. */
  over: boolean;
  onDone: (files: ProjectFile[]) => void;
  onClose: () => void;
}

const LISTED_FILES = 100;

export function UploadDialog({ files, uploads, onUploads, over, onDone, onClose }: Props) {
  const [folder, setFolder] = useState("");
  const existing = byPath(files);
  const [withoutTop, setWithoutTop] = useState(false);
  const { kept, system: leftOut, installed, top } = useMemo(() => sortUploads(uploads), [uploads]);
  const cut = withoutTop && top ? top.length : 0;
  const placed = kept.map(({ path, file }) => ({ path: cleanPath(`${folder}/${path.slice(cut)}`), file }));
  const size = placed.reduce((sum, { file }) => sum + file.size, 0);
  const problemWith = pathChecker([...existing.keys()]);
  const problem =
    size > MAX_ARCHIVE_BYTES
      ? `These files are ${bytes(size)}, and the limit is ${bytes(MAX_ARCHIVE_BYTES)}. Leave out installed dependencies: they are installed for you.`
      : placed.map(({ path }) => !existing.has(path) && problemWith(path)).find(Boolean);

  const add = async () =>
    onDone(await Promise.all(placed.map(({ path, file }) => readUpload(file, path, existing.get(path)))));
  const choose = ({ currentTarget: input }: { currentTarget: HTMLInputElement }) => {
    onUploads(uploadsOf(input.files));
    // The same file can then be chosen again after it was changed.
    input.value = "";
  };

  return (
    <FormDialog
      title="Upload files"
      action="Add to the project"
      incomplete={!placed.length || Boolean(problem)}
      onSubmit={add}
      onClose={onClose}
    >
      <div class="columns pair upload-choices">
        <div class={over ? "dropzone over" : "dropzone"}>
          <UploadIcon />
          <strong>Drop or choose files</strong>
          <input type="file" multiple aria-label="Files to upload" title="" onChange={choose} />
        </div>
        <div class={over ? "dropzone over" : "dropzone"}>
          <FolderUp />
          <strong>Drop or choose a folder</strong>
          <input type="file" {...{ webkitdirectory: true }} aria-label="Folder to upload" title="" onChange={choose} />
        </div>
      </div>
      <TextField label="Into the folder" mono placeholder="The project's root" value={folder} onValue={setFolder} />
      {top && (
        <label class="row">
          <input type="checkbox" checked={withoutTop} onChange={() => setWithoutTop(!withoutTop)} />
          <span class="anywhere">Add what is in {top} without that folder</span>
        </label>
      )}
      {placed.length > 0 && (
        <ul class="upload-list small" aria-label="Chosen files" tabIndex={0}>
          {placed.slice(0, LISTED_FILES).map(({ path, file }) => (
            <li key={path} class="row">
              <code class="grow truncate">{path}</code>
              {existing.has(path) && <span class="text-warn nowrap">replaces the file</span>}
              <span class="muted nowrap">{bytes(file.size)}</span>
            </li>
          ))}
          {placed.length > LISTED_FILES && <li class="muted">{plural(placed.length - LISTED_FILES, "more file")}</li>}
        </ul>
      )}
      {leftOut.length > 0 && (
        <p class="muted small anywhere">
          Left out: {plural(leftOut.length, "file")} of the system's, Git's or Python's own, such as {leftOut[0]?.path}.
        </p>
      )}
      {installed.length > 0 && (
        <p class="muted small anywhere">Left out: {someOf(installed)}. Dependencies are installed for you.</p>
      )}
      <ErrorNotice error={problem || undefined} />
    </FormDialog>
  );
}
