import { keepPreviousData, queryOptions, useIsMutating, useQuery } from "@tanstack/preact-query";
import { answer, api, type Schemas } from "./client";
import type { paths } from "./schema";

export type FunctionSummary = Schemas["FunctionSummary"];
export type FunctionDetail = Schemas["FunctionDetail"];

export const MAX_ARCHIVE_BYTES = 32 * 2 ** 20;
export const POLL = 15_000;
const POLL_WHILE_BUILDING = 2000;

/** The parameters of a route under /functions/{name}. */
export const named = (name: string) => ({ path: { name } });

/** Refuses the change if the function is no longer as it was read. */
export const unchanged = ({ name, etag }: FunctionSummary) => ({ params: named(name), headers: { "If-Match": etag } });

export function useFunctions() {
  return useQuery({
    queryKey: ["functions"],
    queryFn: ({ signal }) => answer(api.GET("/console/api/functions", { signal })),
    refetchInterval: ({ state }) => (state.data?.some((fn) => fn.state === "building") ? POLL_WHILE_BUILDING : POLL),
  });
}

export const useFunctionNames = () => useFunctions().data?.map(({ name }) => name) ?? [];

export const functionQuery = (name: string) =>
  queryOptions({
    queryKey: ["function", name],
    queryFn: ({ signal }) => answer(api.GET("/console/api/functions/{name}", { params: named(name), signal })),
  });

export function useFunction(name: string) {
  // In the middle of a change there is nothing settled to read.
  const changing = useIsMutating() > 0;
  return useQuery({
    ...functionQuery(name),
    refetchInterval: ({ state }) => !changing && (state.data?.state === "building" ? POLL_WHILE_BUILDING : POLL),
  });
}

export function useUsage(query: paths["/console/api/usage"]["get"]["parameters"]["query"]) {
  return useQuery({
    queryKey: ["usage", query],
    queryFn: ({ signal }) => answer(api.GET("/console/api/usage", { params: { query }, signal })),
    placeholderData: keepPreviousData,
    refetchInterval: POLL,
  });
}

export function useAssistantOffered(): boolean {
  const status = useQuery({
    queryKey: ["assistant"],
    queryFn: () => answer(api.GET("/console/api/ai/status")),
    staleTime: "static",
  });
  return status.data?.configured ?? false;
}
