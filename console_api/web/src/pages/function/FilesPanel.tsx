/** The side of the editor that lists a function's files, and adds, renames, deletes and uploads them. */

import { Download, FileArchive, FilePlus, Upload as UploadIcon } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { FunctionDetail } from "../../api/queries";
import { folderOf, pathChecker } from "../../lib/paths";
import { byPath, isWithin, removal, renaming, withText } from "../../lib/project";
import { IconButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { toast } from "../../ui/Toasts";
import { EntrypointDialog, NewFileDialog, RenameDialog } from "../files/FileDialogs";
import { FileTree, type Mark, type TreeActions } from "../files/FileTree";
import { downloadZip } from "../files/queries";
import type { Editing } from "./useEditing";

interface Props {
  fn: FunctionDetail;
  editing: Editing;
  open: string | undefined;
  broken: ReadonlySet<string | null>;
  onOpen: (path: string) => void;
  onUploadFiles: () => void;
  onUploadZip: () => void;
}

export function FilesPanel({ fn, editing, open, broken, onOpen, onUploadFiles, onUploadZip }: Props) {
  const { project, files, edits, review, edit, handler } = editing;
  const [dialog, setDialog] = useState<{ kind: "new" | "rename" | "delete" | "entrypoint"; path: string }>();
  const deployed = useMemo(() => byPath(project.files), [project]);
  const paths = files.map(({ path }) => path);
  const marks = new Map<string, Mark>();
  for (const [path, file] of edits) marks.set(path, !file ? "deleted" : deployed.has(path) ? "changed" : "added");
  for (const [path] of review?.files ?? []) marks.set(path, "suggested");
  // A renamed file is listed once, under its new name.
  const renamed = new Set([...edits.values()].map((file) => file?.from));
  const deleted = [...marks].flatMap(([path, mark]) => (mark === "deleted" && !renamed.has(path) ? path : []));
  // A suggestion names its files by path, so those stay put until it is accepted or rejected.
  const changeable = editing.editable && !review;
  const missingDeps = project.deps_file && !paths.includes(project.deps_file) && !marks.has(project.deps_file);

  const add = (path: string) => {
    edit(new Map([[path, withText(path, "")]]));
    onOpen(path);
  };
  const rename = (from: string, to: string) => {
    edit(renaming(files, from, to));
    if (open && isWithin(open, from)) onOpen(to + open.slice(from.length));
  };
  const actions: TreeActions = {
    rename: (path) => setDialog({ kind: "rename", path }),
    remove(target) {
      // A deployed file can be restored from the tree, so only edits are worth a question.
      const losesEdits = [...edits].some(([path, file]) => file && isWithin(path, target));
      if (losesEdits) setDialog({ kind: "delete", path: target });
      else edit(removal(files, target));
    },
    restore(path) {
      const problem = pathChecker(paths)(path);
      if (problem) toast(problem, "warn");
      else edit(new Map([[path, deployed.get(path) ?? null]]));
    },
  };
  const common = { paths, initial: dialog?.path ?? "", onClose: () => setDialog(undefined) };
  const folder = folderOf(open ?? "");

  return (
    <div class="files-panel">
      <div class="row files-tools">
        {editing.editable && (
          <>
            <IconButton
              label="New file"
              icon={FilePlus}
              disabled={!changeable}
              onClick={() => setDialog({ kind: "new", path: folder && `${folder}/` })}
            />
            <IconButton label="Upload files" icon={UploadIcon} disabled={!changeable} onClick={onUploadFiles} />
            <IconButton
              label="Upload a new zip"
              icon={FileArchive}
              disabled={editing.deploying}
              onClick={onUploadZip}
            />
          </>
        )}
        <span class="grow muted small">{!editing.editable && "Read-only"}</span>
        <IconButton
          label="Download as a zip"
          icon={Download}
          onClick={async () => {
            await downloadZip(fn.name, project.revision);
            if (editing.unsaved) toast("The zip holds the deployed files, without your unsaved changes.", "info");
          }}
        />
      </div>
      <FileTree
        {...{ open, handler, marks, broken, onOpen }}
        paths={[...paths, ...deleted]}
        actions={changeable ? actions : undefined}
      />
      {changeable && missingDeps && (
        <button type="button" class="files-note truncate" onClick={() => add(project.deps_file ?? "")}>
          Add {project.deps_file}
        </button>
      )}
      {(editing.entrypoint || project.language) && (
        <button
          type="button"
          class="files-note truncate"
          disabled={!changeable}
          title="The entrypoint"
          onClick={() => setDialog({ kind: "entrypoint", path: editing.entrypoint })}
        >
          Starts at <code>{editing.entrypoint || "(detected)"}</code>
        </button>
      )}
      {dialog?.kind === "new" && <NewFileDialog {...common} onDone={add} />}
      {dialog?.kind === "rename" && <RenameDialog {...common} onDone={(to) => rename(dialog.path, to)} />}
      {dialog?.kind === "entrypoint" && (
        <EntrypointDialog {...common} onDone={(entrypoint) => editing.update({ entrypoint })} />
      )}
      {dialog?.kind === "delete" && (
        <FormDialog
          title={`Delete ${dialog.path}?`}
          action="Delete"
          danger
          onSubmit={async () => edit(removal(files, dialog.path))}
          onClose={common.onClose}
        >
          <p>Your unsaved changes to it cannot be restored.</p>
        </FormDialog>
      )}
    </div>
  );
}
