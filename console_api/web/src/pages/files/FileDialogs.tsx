/** The dialogs that name a new file, rename a file or a folder, and set the entrypoint. */

import { useState } from "preact/hooks";
import { cleanPath, pathChecker } from "../../lib/paths";
import { isWithin } from "../../lib/project";
import { FormDialog } from "../../ui/Dialog";
import { TextField } from "../../ui/Field";

interface Props {
  /** What the field starts with. */
  initial: string;
  onDone: (value: string) => void;
  onClose: () => void;
}

interface PathProps extends Props {
  paths: readonly string[];
}

export function NewFileDialog({ paths, initial, onDone, onClose }: PathProps) {
  const [typed, setTyped] = useState(initial);
  const path = cleanPath(typed);
  const unfinished = !path || /[\\/]\s*$/.test(typed);
  const problem = unfinished ? undefined : pathChecker(paths)(path);
  return (
    <FormDialog
      title="New file"
      action="Add file"
      incomplete={unfinished || Boolean(problem)}
      onSubmit={async () => onDone(path)}
      onClose={onClose}
    >
      <TextField
        label="Path"
        mono
        hint="Folders are made as needed, as in routes/items.py."
        problem={problem}
        value={typed}
        onValue={setTyped}
      />
    </FormDialog>
  );
}

export function RenameDialog({ paths, initial, onDone, onClose }: PathProps) {
  const [typed, setTyped] = useState(initial);
  const to = cleanPath(typed);
  const problemWith = pathChecker(paths.filter((path) => !isWithin(path, initial)));
  const moved = paths.filter((path) => isWithin(path, initial)).map((path) => to + path.slice(initial.length));
  const problem = to ? moved.map(problemWith).find(Boolean) : undefined;
  return (
    <FormDialog
      title={`Rename ${initial}`}
      action="Rename"
      incomplete={!to || to === initial || Boolean(problem)}
      onSubmit={async () => onDone(to)}
      onClose={onClose}
    >
      <TextField
        label="Path"
        mono
        hint="Name another folder to move it there. Imports are not rewritten."
        problem={problem}
        value={typed}
        onValue={setTyped}
      />
    </FormDialog>
  );
}

export function EntrypointDialog({ initial, onDone, onClose }: Props) {
  const [typed, setTyped] = useState(initial);
  return (
    <FormDialog title="Entrypoint" action="Set" onSubmit={async () => onDone(typed.trim())} onClose={onClose}>
      <TextField
        label="Handler or application"
        mono
        placeholder="Detect from the files"
        hint="It takes effect with the next deploy."
        value={typed}
        onValue={setTyped}
      />
    </FormDialog>
  );
}
