/** The typed client for the console's API, its errors, and the cache of its responses. */

import { effect } from "@preact/signals";
import { MutationCache, QueryClient } from "@tanstack/preact-query";
import createClient from "openapi-fetch";
import { askedWorkspace, type Credential, expired, expireSession, session } from "../state/session";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

const READ_TIMEOUT = 30_000;
/** A write may wait for a build, and a test for the function. */
export const WRITE_TIMEOUT = 20 * 60_000;

export class ApiError extends Error {
  constructor(
    /** 0 when there was no answer. */
    readonly status: number,
    message: string,
    /** The console's error body, if it was the console that answered. */
    readonly body?: Schemas["ErrorBody"],
  ) {
    super(message);
  }

  /** The body's `error`, such as `load_failed`. */
  get code() {
    return this.body?.error;
  }
}

export const hasStatus = (error: unknown, status: number) => error instanceof ApiError && error.status === status;

/** Whether a request may have had its effect, though it failed: no answer came, or only that of a proxy that gave up. */
export const isUnanswered = (error: unknown) =>
  error instanceof ApiError && !error.body && [0, 502, 504].includes(error.status);

export const networkError = () => new ApiError(0, "The console did not answer. Check your connection and try again.");

/** The ApiError for a failed response. */
export function responseError(status: number, body: string): ApiError {
  let detail = `The console answered with status ${status}. Try again in a moment.`;
  let known: Schemas["ErrorBody"] | undefined;
  try {
    const parsed: Schemas["ErrorBody"] = JSON.parse(body);
    if (typeof parsed.detail === "string") [detail, known] = [parsed.detail, parsed];
  } catch {
    // A proxy in front of the console answered.
  }
  return new ApiError(status, detail, known);
}

export function credentialHeaders(credential?: Credential): Record<string, string> {
  if (credential?.key) return { "X-Session-Key": credential.key };
  return credential ? { Authorization: `Bearer ${credential.token}`, "X-Auth-Env": credential.env } : {};
}

/** Resolves once the user has signed in again, or out. */
function whileExpired(): Promise<void> {
  return new Promise((resolve) => {
    const stop = effect(() => {
      if (expired.value) return;
      resolve();
      queueMicrotask(() => stop());
    });
  });
}

/**
 * Makes a call with the session's headers. If they are refused, it is made again with those of a newer sign-in.
 * Only a read waits for that sign-in: a change that was refused long ago should not come as a surprise.
 */
export async function withSession<T>(
  call: (headers: Record<string, string>) => Promise<T>,
  isRead = false,
): Promise<T> {
  const user = session.peek()?.namespace;
  for (;;) {
    if (expired.peek() && !isRead)
      throw new ApiError(401, "Nothing was changed, since your sign-in had expired. Try again.");
    if (expired.peek()) await whileExpired();
    const current = session.peek();
    if (!current || current.namespace !== user) throw new ApiError(401, "You have signed out.");
    try {
      return await call({ ...credentialHeaders(current), ...(askedWorkspace && { "X-Workspace": askedWorkspace }) });
    } catch (error) {
      if (!hasStatus(error, 401)) throw error;
      expireSession(current);
    }
  }
}

/** Like fetch, with a timeout. Every failure is thrown as an ApiError. */
export async function fetchOrThrow(request: Request): Promise<Response> {
  // The timeout ends when the response begins, because logs stream for as long as they are watched.
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), request.method === "GET" ? READ_TIMEOUT : WRITE_TIMEOUT);
  const response = await fetch(request, { signal: AbortSignal.any([request.signal, timeout.signal]) })
    .catch((error) => Promise.reject(request.signal.aborted ? error : networkError()))
    .finally(() => clearTimeout(timer));
  if (!response.ok) throw responseError(response.status, await response.text());
  return response;
}

function send(request: Request): Promise<Response> {
  return withSession((headers) => {
    const attempt = request.clone();
    for (const [name, value] of Object.entries(headers))
      if (!attempt.headers.has(name)) attempt.headers.set(name, value);
    // A clone's signal stops following the original's once it has been garbage collected.
    return fetchOrThrow(new Request(attempt, { signal: request.signal }));
  }, request.method === "GET");
}

/** The typed client. Every failure is thrown as an ApiError. */
export const api = createClient<paths>({ fetch: send });

/** The body of a successful call. */
export async function dataOf<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

/** A streamed body as text, piece by piece. */
export async function* readText(stream: ReadableStream<Uint8Array> | null): AsyncGenerator<string> {
  const reader = stream?.getReader();
  const decoder = new TextDecoder();
  while (reader) {
    const { done, value } = await reader.read();
    if (done) return;
    yield decoder.decode(value, { stream: true });
  }
}

export const queryClient: QueryClient = new QueryClient({
  defaultOptions: {
    queries: {
      staleTime: 3000,
      networkMode: "always",
      retry: (failures, error) => failures < 2 && (hasStatus(error, 0) || hasStatus(error, 503)),
    },
    mutations: { networkMode: "always" },
  },
  // Nearly every change shows in several places, and only what is on screen is fetched again.
  mutationCache: new MutationCache({
    onSettled(_data, _error, _variables, _context, mutation) {
      if (!mutation.meta?.changesNothing) queryClient.invalidateQueries();
    },
  }),
});

/** For mutations after which nothing needs to be fetched again. */
export const changesNothing = { changesNothing: true };
