/** Copies text to the clipboard. */

import { Copy } from "lucide-preact";
import { IconButton } from "./Button";
import { toast } from "./Toasts";

export async function copy(text: string) {
  try {
    if (navigator.clipboard) await navigator.clipboard.writeText(text);
    else copyWithoutClipboardApi(text);
    toast("Copied");
  } catch {
    toast("The browser refused to copy. Select the text and copy it yourself.", "bad");
  }
}

/** A console served over plain HTTP has no navigator.clipboard. */
function copyWithoutClipboardApi(text: string) {
  const fill = (event: ClipboardEvent) => {
    event.preventDefault();
    event.clipboardData?.setData("text/plain", text);
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!copied) throw new Error("Not copied");
}

export function CopyButton({ text, what }: { text: string; what: string }) {
  return <IconButton label={`Copy ${what}`} icon={Copy} onClick={() => copy(text)} />;
}

export function Copyable({ text, what }: { text: string; what: string }) {
  return (
    <div class="copyable">
      <code>{text}</code>
      <CopyButton text={text} what={what} />
    </div>
  );
}
