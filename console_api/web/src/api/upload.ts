/** Sends files to the API as multipart forms. */

import { networkError, responseError, WRITE_TIMEOUT, withSession } from "./client";

type Fields = Record<string, string | File | undefined>;

interface Upload {
  method: "POST" | "PUT";
  url: string;
  fields: Fields;
  headers?: Record<string, string>;
  /** Called with the share that has been sent, from 0 to 1. */
  onProgress: (share: number) => void;
  /** Stops the request, unless all of it has been sent: the console then acts on it anyway. */
  signal?: AbortSignal;
}

/** The fields that have a value, as a multipart body. */
function formOf(fields: Fields): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) form.append(name, value);
  return form;
}

/** Request options that send a file through the typed client, whose generated types call a file a string. */
export const multipart = (fields: Fields) => ({ body: { archive: "" }, bodySerializer: () => formOf(fields) });

export const upload = <T>(form: Upload): Promise<T> =>
  withSession((headers) => sendForm<T>({ ...form, headers: { ...headers, ...form.headers } }));

/** Sends a form through XMLHttpRequest, because fetch cannot report an upload's progress. */
function sendForm<T>({ method, url, fields, headers, onProgress, signal }: Upload): Promise<T> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.timeout = WRITE_TIMEOUT;
    for (const [name, value] of Object.entries(headers ?? {})) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 0);
    const abort = () => request.abort();
    signal?.addEventListener("abort", abort);
    request.upload.onload = () => {
      signal?.removeEventListener("abort", abort);
      onProgress(1);
    };
    request.onerror = request.ontimeout = () => reject(networkError());
    request.onabort = () => reject(signal?.reason ?? networkError());
    request.onload = () => {
      try {
        if (request.status < 300) return resolve(JSON.parse(request.responseText));
      } catch {
        // The body is not the console's JSON, so it is reported as a failure.
      }
      reject(responseError(request.status, request.responseText));
    };
    onProgress(0);
    request.send(formOf(fields));
  });
}
