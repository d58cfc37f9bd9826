/** The queries and request options that several pages share. */

import { keepPreviousData, queryOptions, type UseQueryOptions, useIsMutating, useQuery } from "@tanstack/preact-query";
import { ApiError, api, dataOf, hasStatus, queryClient, type Schemas } from "./client";
import type { paths } from "./schema";

export type FunctionSummary = Schemas["FunctionSummary"];
export type FunctionDetail = Schemas["FunctionDetail"];

export const MAX_ARCHIVE_BYTES = 32 * 2 ** 20;
export const POLL_MS = 15_000;
const BUILD_POLL_MS = 2000;

/** Request options for a route whose only parameter is `{name}`. */
export const byName = (name: string) => ({ params: { path: { name } } });

/** Request options that make the server refuse a change if the function has changed since it was read. */
export const ifUnchanged = (fn: Pick<FunctionSummary, "name" | "etag">) => ({
  ...byName(fn.name),
  headers: { "If-Match": fn.etag },
});

type Get<T> = (context: { signal: AbortSignal }) => Promise<{ data?: T }>;

/** A query that is fetched again every POLL_MS while it is on screen. */
export const usePolled = <T>(queryKey: unknown[], get: Get<T>, options?: Partial<UseQueryOptions<T>>) =>
  useQuery({ queryKey, queryFn: (context) => dataOf(get(context)), refetchInterval: POLL_MS, ...options });

export function useFunctions() {
  return useQuery({
    queryKey: ["functions"],
    queryFn: ({ signal }) => dataOf(api.GET("/console/api/functions", { signal })),
    refetchInterval: ({ state }) => (state.data?.some((fn) => fn.state === "building") ? BUILD_POLL_MS : POLL_MS),
  });
}

export const useFunctionNames = () => useFunctions().data?.map(({ name }) => name) ?? [];

export const functionQuery = (name: string) =>
  queryOptions({
    queryKey: ["function", name],
    queryFn: ({ signal }) => dataOf(api.GET("/console/api/functions/{name}", { ...byName(name), signal })),
  });

/** The function as it is now, past the cache. */
export const fetchFunction = (name: string) => queryClient.fetchQuery({ ...functionQuery(name), staleTime: 0 });

/**
 * Makes a change that goes by the version that its form began with.
 *
 * If the function has changed since, `conflict` says what that would overwrite. Where it says nothing, the change is
 * made on the latest version. A conflict is thrown as a 412.
 */
export async function changeSince<T>(
  began: Pick<FunctionSummary, "name" | "uid" | "etag">,
  conflict: (latest: FunctionDetail) => string | false,
  send: (options: ReturnType<typeof ifUnchanged>) => Promise<T>,
): Promise<T> {
  // A later version that is known to be harmless saves a refused request.
  const known = queryClient.getQueryData(functionQuery(began.name).queryKey);
  try {
    return await send(ifUnchanged(known?.uid === began.uid && !conflict(known) ? known : began));
  } catch (error) {
    if (!hasStatus(error, 412)) throw error;
    const latest = await fetchFunction(began.name);
    const replaced = `${began.name} was deleted, and this is another function of the same name. Nothing was changed.`;
    const reason = latest.uid === began.uid ? conflict(latest) : replaced;
    if (reason) throw new ApiError(412, reason);
    return send(ifUnchanged(latest));
  }
}

/** Drops what was cached under a name, so that a new function never shows a deleted one's code or variables. */
export const forgetCached = (name: string) =>
  queryClient.removeQueries({
    type: "inactive",
    predicate: ({ queryKey }) => JSON.stringify(queryKey.slice(1)).includes(JSON.stringify(name)),
  });

export function useFunction(name: string) {
  // Polling pauses during a change, which would be read half done.
  const changing = useIsMutating() > 0;
  return useQuery({
    ...functionQuery(name),
    refetchInterval: ({ state }) => !changing && (state.data?.state === "building" ? BUILD_POLL_MS : POLL_MS),
  });
}

export function useUsage(query: paths["/console/api/usage"]["get"]["parameters"]["query"]) {
  return usePolled(["usage", query], ({ signal }) => api.GET("/console/api/usage", { params: { query }, signal }), {
    placeholderData: keepPreviousData,
  });
}

export function useHasAssistant(): boolean {
  const status = useQuery({
    queryKey: ["assistant"],
    queryFn: () => dataOf(api.GET("/console/api/ai/status")),
    staleTime: "static",
  });
  return status.data?.configured ?? false;
}
