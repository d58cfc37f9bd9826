/** Reads the files of a function's revisions, and downloads them. */

import { queryOptions, useQuery } from "@tanstack/preact-query";
import { api, dataOf } from "../../api/client";
import type { FunctionSummary } from "../../api/queries";
import { bytesOfBase64 } from "../../lib/digest";
import { saveFile } from "../../lib/download";
import { baseName } from "../../lib/paths";
import { MAX_TEXT_BYTES, type Project, type ProjectFile } from "../../lib/project";
import { decodeText } from "../../lib/text";
import { toast } from "../../ui/Toasts";

/** The files of a revision; by default, of the one that was live when `fn` was read. */
export function projectQuery(fn: FunctionSummary, of: Pick<FunctionSummary, "revision" | "package"> = fn) {
  const params = { path: { name: fn.name }, query: { revision: of.revision ?? undefined } };
  // Only the console's own revisions never change. Pulumi and Fission's CLI update a Package in place.
  const changedAt = fn.read_only || !of.revision ? fn.etag : undefined;
  return queryOptions({
    queryKey: ["files", fn.uid, of.revision, of.package, changedAt],
    queryFn: ({ signal }) => dataOf(api.GET("/console/api/functions/{name}/files", { params, signal })),
    staleTime: changedAt ? 3000 : "static",
  });
}

/** A revision, as the place from which files are fetched that its listing has no text for. */
export interface Origin {
  name: string;
  project: Project;
}

export async function contentsOf({ name, project }: Origin, file: ProjectFile): Promise<Blob> {
  if (file.text !== null) return new Blob([file.text]);
  if (file.base64 !== undefined) return new Blob([bytesOfBase64(file.base64)]);
  const path = project.files.find(({ sha256 }) => sha256 === file.sha256)?.path ?? file.path;
  const params = { path: { name }, query: { path, revision: project.revision ?? undefined } };
  return dataOf(api.GET("/console/api/functions/{name}/file", { params, parseAs: "blob" }));
}

export const isEditable = (file: ProjectFile) => file.text !== null || (!file.binary && file.size <= MAX_TEXT_BYTES);

/** A file's text, which is fetched if the listing left it out. Null if it is large or not text; empty for no file. */
export function useText(origin: Origin, file: ProjectFile | undefined) {
  const missing = file !== undefined && file.text === null && isEditable(file);
  const { data, error } = useQuery({
    queryKey: ["file text", missing && file.sha256],
    queryFn: async () => (file ? decodeText(new Uint8Array(await (await contentsOf(origin, file)).arrayBuffer())) : ""),
    enabled: missing,
    staleTime: "static",
  });
  return missing ? { text: data, error } : { text: file ? file.text : "", error: null };
}

const save = (contents: Promise<Blob>, filename: string) =>
  contents.then(
    (blob) => saveFile(blob, filename),
    (error: Error) => toast(error.message, "bad"),
  );

export const downloadFile = (origin: Origin, file: ProjectFile) => save(contentsOf(origin, file), baseName(file.path));

export function downloadZip(name: string, revision: number | null) {
  const params = { path: { name }, query: { revision: revision ?? undefined } };
  const zip = dataOf(api.GET("/console/api/functions/{name}/archive", { params, parseAs: "blob" }));
  return save(zip, revision === null ? `${name}.zip` : `${name}-r${revision}.zip`);
}
