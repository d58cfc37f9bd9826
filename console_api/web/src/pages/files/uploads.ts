/** Reads the files that a user chooses or drops, folders included. */

import { useWindowEvents } from "../../lib/hooks";
import { MAX_TEXT_BYTES, type ProjectFile, withText } from "../../lib/project";
import { decodeText } from "../../lib/text";
import { toast } from "../../ui/Toasts";

export interface Upload {
  /** With its folders, if it came in one. */
  path: string;
  file: File;
}

export const uploadsOf = (files: FileList | null): Upload[] =>
  [...(files ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

async function walk(entry: FileSystemEntry): Promise<Upload[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((done, fail) => (entry as FileSystemFileEntry).file(done, fail));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Upload[] = [];
  // A reader gives a folder's entries a hundred at a time.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((done, fail) => reader.readEntries(done, fail));
    if (!entries.length) return found;
    found.push(...(await Promise.all(entries.map(walk))).flat());
  }
}

/** Handles files and folders that are dropped anywhere on the page, which the browser would open. */
export function useDroppedFiles(onDrop: (uploads: Upload[]) => void, onOver: (over: boolean) => void) {
  useWindowEvents(["dragover", "dragleave", "drop"], (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    onOver(event.type === "dragover");
    if (event.type !== "drop") return;
    const entries = [...event.dataTransfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
    if (!entries.some(({ isDirectory }) => isDirectory)) return onDrop(uploadsOf(event.dataTransfer.files));
    Promise.all(entries.map(walk)).then(
      (found) => (found.flat().length ? onDrop(found.flat()) : toast("That folder holds no files.", "warn")),
      (error: Error) => toast(`The folder could not be read: ${error.message}`, "bad"),
    );
  });
}

function base64Of(bytes: Uint8Array): string {
  const pieces: string[] = [];
  for (let at = 0; at < bytes.length; at += 0x4000)
    pieces.push(String.fromCharCode(...bytes.subarray(at, at + 0x4000)));
  return btoa(pieces.join(""));
}

/** An upload as the project's file at `path`. A browser cannot see modes, so it keeps that of the file it replaces. */
export async function readUpload(file: File, path: string, old: ProjectFile | undefined): Promise<ProjectFile> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const text = decodeText(bytes);
  if (text !== null && bytes.length <= MAX_TEXT_BYTES) return withText(path, text, old);
  return { ...withText(path, "", old), size: bytes.length, binary: text === null, text: null, base64: base64Of(bytes) };
}
