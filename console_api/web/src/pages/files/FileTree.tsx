/** The tree of a function's files, with marks for what is edited or broken. */

import { ChevronDown, ChevronRight, File, FileCode, FileImage, Pencil, Trash2, Undo2 } from "lucide-preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { count } from "../../lib/format";
import { baseName, type Folder, foldersOf, treeOf } from "../../lib/paths";
import { IconButton } from "../../ui/Button";
import { Input } from "../../ui/Field";

export type Mark = "added" | "changed" | "deleted" | "suggested";

export interface TreeActions {
  rename: (path: string) => void;
  remove: (path: string) => void;
  restore: (path: string) => void;
}

interface Props {
  /** Deleted files too, so that they can be restored. */
  paths: readonly string[];
  open: string | undefined;
  handler: string | null;
  marks: ReadonlyMap<string, Mark>;
  broken: ReadonlySet<string | null>;
  onOpen: (path: string) => void;
  /** Without them the tree is read-only. */
  actions?: TreeActions;
}

const LETTERS: Record<Mark, string> = { added: "A", changed: "M", deleted: "D", suggested: "S" };
/** A project with more files gets a filter, and starts with its folders closed. */
const SMALL_PROJECT = 30;
const MAX_MATCHES = 200;

export const isImage = (path: string) => /\.(png|jpe?g|gif|webp|avif|bmp|ico)$/i.test(path);

export function FileTree({ paths, open, handler, marks, broken, onOpen, actions }: Props) {
  const [filter, setFilter] = useState("");
  const [toggled, setToggled] = useState<ReadonlyMap<string, boolean>>(new Map());
  const list = useRef<HTMLDivElement>(null);
  const large = paths.length > SMALL_PROJECT;
  const wanted = large ? filter.trim().toLowerCase() : "";
  const matches = wanted ? paths.filter((path) => path.toLowerCase().includes(wanted)) : paths;
  const root = useMemo(() => treeOf(wanted ? matches.slice(0, MAX_MATCHES) : matches), [matches.join("\n")]);
  const markedFolders = new Set([...marks.keys()].flatMap(foldersOf));

  // A file that is opened from elsewhere, such as a traceback, is brought into view.
  useLayoutEffect(() => {
    setToggled((old) => new Map([...old, ...foldersOf(open ?? "").map((folder) => [folder, true] as const)]));
    const frame = requestAnimationFrame(() => {
      const [row, scroller] = [list.current?.querySelector("[aria-current=true]"), list.current?.parentElement];
      if (!row || !scroller) return;
      // Not scrollIntoView, which would move the page too.
      const top = row.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
      if (top < 0 || top > scroller.clientHeight - row.clientHeight)
        scroller.scrollBy(0, top - scroller.clientHeight / 2);
    });
    return () => cancelAnimationFrame(frame);
  }, [open]);

  const rowActions = (path: string) =>
    actions && (
      <span class="file-actions">
        {marks.get(path) !== "deleted" && (
          <>
            <IconButton label={`Rename ${path}`} icon={Pencil} onClick={() => actions.rename(path)} />
            <IconButton label={`Delete ${path}`} icon={Trash2} onClick={() => actions.remove(path)} />
          </>
        )}
        {marks.get(path) === "deleted" && (
          <IconButton label={`Restore ${path}`} icon={Undo2} onClick={() => actions.restore(path)} />
        )}
      </span>
    );

  const fileRow = (path: string) => {
    const mark = marks.get(path);
    const Icon = path === handler ? FileCode : isImage(path) ? FileImage : File;
    const notes = [path === handler && "the handler", mark, broken.has(path) && "has problems"].filter(Boolean);
    return (
      <li key={path}>
        <div class={`file-row ${mark ?? ""} ${broken.has(path) ? "broken" : ""}`}>
          <button
            type="button"
            aria-label={path}
            aria-current={path === open}
            title={[path, ...notes].join(", ")}
            disabled={mark === "deleted"}
            onClick={() => onOpen(path)}
          >
            <Icon class={path === handler ? "handler" : undefined} />
            <span class="grow truncate">{baseName(path)}</span>
            {mark && <span class="mark" data-letter={LETTERS[mark]} />}
          </button>
          {rowActions(path)}
        </div>
      </li>
    );
  };

  const folderRow = (folder: Folder) => {
    const expanded = Boolean(wanted) || (toggled.get(folder.path) ?? !large);
    const toggle = () => setToggled(new Map(toggled).set(folder.path, !expanded));
    return (
      <li key={`${folder.path}/`}>
        <div class="file-row">
          <button type="button" aria-label={`${folder.path}/`} aria-expanded={expanded} onClick={toggle}>
            {expanded ? <ChevronDown /> : <ChevronRight />}
            <span class="grow truncate">{baseName(folder.path)}</span>
            {!expanded && markedFolders.has(folder.path) && <span class="dot warn" />}
          </button>
          {rowActions(folder.path)}
        </div>
        {expanded && contents(folder)}
      </li>
    );
  };

  const contents = ({ folders, files }: Folder) => (
    <ul>
      {folders.map(folderRow)}
      {files.map(fileRow)}
    </ul>
  );

  const moveFocus = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const rows = [...(list.current?.querySelectorAll<HTMLElement>(".file-row > button:enabled") ?? [])];
    rows[rows.findIndex((row) => row.parentElement?.contains(document.activeElement)) + step]?.focus();
  };

  return (
    <nav class="file-tree" aria-label="Files" onKeyDown={moveFocus}>
      {large && <Input aria-label="Find a file" placeholder="Find a file" value={filter} onValue={setFilter} />}
      <div ref={list}>{contents(root)}</div>
      {wanted && !matches.length && <p class="muted small">No file matches.</p>}
      {wanted && matches.length > MAX_MATCHES && (
        <p class="muted small">{count(matches.length - MAX_MATCHES)} more match.</p>
      )}
    </nav>
  );
}
