/** Asks the server's parsers about files and zips: when typing pauses, and afresh before a deploy. */

import { queryOptions, useQueries } from "@tanstack/preact-query";
import { useMemo } from "preact/hooks";
import { api, dataOf, queryClient } from "../../api/client";
import { multipart } from "../../api/upload";
import type { Problem } from "../../editor/Editor";
import { useDebounced } from "../../lib/hooks";
import { fingerprint } from "../../lib/text";

export interface FileProblem extends Problem {
  /** Null for a problem of a zip as a whole. */
  path: string | null;
  column?: number | null;
}

/** One file to check. */
export interface Check {
  language: string;
  path: string;
  code: string;
  /** Whether it is the handler's file, which the adapter may complete. */
  handler: boolean;
}

const PAUSE_BEFORE_CHECK = 600;
const CHECK_TIMEOUT = 20_000;
/** Each is a request. The deploy itself still finds what is wrong in the rest. */
export const MAX_CHECKED_FILES = 20;

const keyOf = ({ code, ...rest }: Check) => JSON.stringify([rest, fingerprint(code)]);

const checkQuery = (body: Check) =>
  queryOptions({
    queryKey: ["check", keyOf(body)],
    async queryFn() {
      const signal = AbortSignal.timeout(CHECK_TIMEOUT);
      const { checked, errors } = await dataOf(api.POST("/console/api/ai/check", { body, signal }));
      return { checked, problems: errors.map((error): FileProblem => ({ ...error, path: body.path })) };
    },
    staleTime: "static",
    gcTime: 60_000,
    retry: false,
  });

const worthChecking = (checks: Check[]) => checks.filter(({ code }) => code.trim()).slice(0, MAX_CHECKED_FILES);

export interface Verdicts {
  /** By path. A file that is missing has no parser, or its check failed or has not come. */
  byPath: ReadonlyMap<string, FileProblem[]>;
  problems: FileProblem[];
  /** False while the verdicts are of what the files held a moment ago. */
  settled: boolean;
}

/** The syntax errors in these files, once typing pauses. */
export function useChecks(wanted: Check[]): Verdicts {
  const checks = worthChecking(wanted);
  const key = checks.map(keyOf).join();
  const current = useMemo(() => checks, [key]);
  const paused = useDebounced(current, PAUSE_BEFORE_CHECK);
  const results = useQueries({ queries: paused.map(checkQuery) });
  const settled = paused === current && results.every(({ isPending }) => !isPending);
  // A file's last verdict stays until its next one comes, so that the list does not flicker.
  const last = useMemo(() => new Map<string, FileProblem[]>(), []);
  for (const [index, { path }] of paused.entries()) {
    const result = results[index];
    if (result?.data?.checked) last.set(path, result.data.problems);
    else if (!result?.isPending) last.delete(path);
  }
  for (const path of last.keys()) if (!checks.some((each) => each.path === path)) last.delete(path);
  return { byPath: new Map(last), problems: [...last.values()].flat(), settled };
}

/** The syntax errors in exactly these texts. A check that cannot be had finds none, and holds up no deploy. */
export async function problemsIn(checks: Check[]): Promise<FileProblem[]> {
  const found: FileProblem[] = [];
  for (const check of worthChecking(checks)) {
    const verdict = await queryClient.fetchQuery(checkQuery(check)).catch(() => undefined);
    if (!verdict) break;
    found.push(...verdict.problems);
  }
  return found;
}

/** A text that differs when the user chooses another file, or the same one after changing it. */
export const identityOf = (file: File) => `${file.name} ${file.size} ${file.lastModified}`;

/** `replacing` names the function whose language and entrypoint apply where none is given. */
export const lintQuery = (archive: File, language: string | undefined, entrypoint: string, replacing?: string) =>
  queryOptions({
    queryKey: ["lint", identityOf(archive), language, entrypoint, replacing],
    queryFn({ signal }) {
      const form = multipart({ archive, language, entrypoint, function: replacing });
      return dataOf(api.POST("/console/api/ai/lint-archive", { ...form, signal }));
    },
    staleTime: "static",
    gcTime: 0,
  });

/** Checking sends the zip once more, so a larger one is checked only on request. */
export const AUTO_CHECK_BYTES = 4 * 2 ** 20;

/** What the check finds in a zip. For a large one, only what the user has already had it find. */
export async function archiveProblems(...given: Parameters<typeof lintQuery>): Promise<FileProblem[]> {
  const query = lintQuery(...given);
  const lint =
    given[0].size <= AUTO_CHECK_BYTES
      ? await queryClient.fetchQuery(query).catch(() => undefined)
      : queryClient.getQueryData(query.queryKey);
  return lint?.errors.map(({ file, ...rest }) => ({ ...rest, path: file })) ?? [];
}

export const describeProblem = ({ path, line, message }: FileProblem) =>
  path ? `${path}${line ? `:${line}` : ""}: ${message}` : message;
