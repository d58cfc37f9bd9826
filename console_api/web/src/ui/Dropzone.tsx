/** Takes a zip by drag and drop, or from the file chooser. */

import { FileArchive, Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { bytes } from "../lib/format";
import { useWindowEvents } from "../lib/hooks";

/** Handles a file dropped anywhere on the page, which the browser would open. True while one is dragged over it. */
export function useFileDrop(onFile: (file: File) => void): boolean {
  const [over, setOver] = useState(false);
  useWindowEvents(["dragover", "dragleave", "drop"], (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    setOver(event.type === "dragover");
    const file = event.dataTransfer.files[0];
    if (event.type === "drop" && file) onFile(file);
  });
  return over;
}

export interface FileProps {
  file: File | undefined;
  onFile: (file: File) => void;
  /** Whether a file is being dragged over the page. */
  over: boolean;
}

export function Dropzone({ file, onFile, over, limit }: FileProps & { limit: number }) {
  const choose = (input: HTMLInputElement) => {
    if (input.files?.[0]) onFile(input.files[0]);
    // The same file can then be chosen again after it was fixed.
    input.value = "";
  };
  return (
    <div class={over ? "dropzone over" : "dropzone"}>
      {file ? <FileArchive /> : <Upload />}
      <strong>{file?.name ?? "Drop a zip here, or choose one"}</strong>
      <span class="muted small">
        {file
          ? `${bytes(file.size)} · drop another to replace it`
          : `Up to ${bytes(limit)}. A top-level folder is fine.`}
      </span>
      <input
        type="file"
        accept=".zip,application/zip"
        aria-label="Zip file"
        title=""
        onChange={(event) => choose(event.currentTarget)}
      />
    </div>
  );
}
