import { FileArchive, Upload } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { bytes } from "../lib/format";
import { useLatest } from "../lib/hooks";

/** Takes a file that is dropped anywhere on the page, which the browser would otherwise open. Says when one hovers. */
export function useFileDrop(onFile: (file: File) => void): boolean {
  const [over, setOver] = useState(false);
  const latest = useLatest(onFile);
  useEffect(() => {
    const listen = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      setOver(event.type === "dragover");
      const file = event.dataTransfer.files[0];
      if (event.type === "drop" && file) latest.current(file);
    };
    const listening = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      addEventListener(type, listen, { capture: true, signal: listening.signal });
    }
    return () => listening.abort();
  }, [latest]);
  return over;
}

interface Props {
  file?: File;
  onFile: (file: File) => void;
  over: boolean;
  limit: number;
}

export function Dropzone({ file, onFile, over, limit }: Props) {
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
