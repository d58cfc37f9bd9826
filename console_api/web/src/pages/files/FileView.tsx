/** Shows one file: text in the editor, an image as a picture, and anything else by its size. */

import { Download, FileQuestionMark } from "lucide-preact";
import type { ComponentProps } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Editor } from "../../editor/Editor";
import { bytes } from "../../lib/format";
import type { ProjectFile } from "../../lib/project";
import { Button } from "../../ui/Button";
import { EmptyState, ErrorNotice, Skeleton } from "../../ui/Feedback";
import { isImage } from "./FileTree";
import { contentsOf, downloadFile, type Origin, useText } from "./queries";

interface FileProps {
  origin: Origin;
  file: ProjectFile;
}

type EditorProps = Omit<ComponentProps<typeof Editor>, "filename" | "value">;

export function FileView({ origin, file, ...editor }: FileProps & EditorProps) {
  const { text, error } = useText(origin, file);
  if (error) return <ErrorNotice error={error} />;
  if (text === undefined) return <Skeleton />;
  if (text !== null) return <Editor filename={file.path} value={text} {...editor} />;
  const download = (
    <Button small icon={Download} onClick={() => downloadFile(origin, file)}>
      Download the file
    </Button>
  );
  return (
    <>
      {isImage(file.path) && <Picture key={file.path} origin={origin} file={file} />}
      <EmptyState
        icon={FileQuestionMark}
        title={`${file.binary ? "A binary file" : "A large file"} of ${bytes(file.size)}`}
        actions={download}
      >
        It is deployed byte for byte.{editor.onValue && " To change it, upload a file of the same name."}
      </EmptyState>
    </>
  );
}

/** Draws on a canvas, since the content security policy admits no blob: image. */
function Picture({ origin, file }: FileProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [drawn, setDrawn] = useState(false);
  useEffect(() => {
    const draw = (image: ImageBitmap) => {
      if (!canvas.current) return;
      Object.assign(canvas.current, { width: image.width, height: image.height });
      canvas.current.getContext("2d")?.drawImage(image, 0, 0);
      setDrawn(true);
    };
    contentsOf(origin, file)
      .then((blob) => createImageBitmap(blob))
      .then(draw, () => setDrawn(false));
  }, [file.sha256, file.base64]);
  return <canvas ref={canvas} class="picture" role="img" aria-label={file.path} hidden={!drawn} />;
}
