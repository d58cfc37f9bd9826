/** The queries and request options that several pages share. */

import { keepPreviousData, queryOptions, type UseQueryOptions, useIsMutating, useQuery } from "@tanstack/preact-query";
import { api, dataOf, type Schemas } from "./client";
import type { paths } from "./schema";

export type FunctionSummary = Schemas["FunctionSummary"];
export type FunctionDetail = Schemas["FunctionDetail"];

export const MAX_ARCHIVE_BYTES = 32 * 2 ** 20;
export const POLL_MS = 15_000;
const BUILD_POLL_MS = 2000;

/** Request options for a route whose only parameter is `{name}`. */
export const byName = (name: string) => ({ params: { path: { name } } });

/** Request options that make the server refuse a change if the function has changed since it was read. */
export const ifUnchanged = (fn: FunctionSummary) => ({ ...byName(fn.name), headers: { "If-Match": fn.etag } });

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
