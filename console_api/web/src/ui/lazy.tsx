/** Splits a component's code out of the first-load bundle. */

import { useQuery } from "@tanstack/preact-query";
import type { FunctionComponent } from "preact";
import { ReloadNotice, Skeleton } from "./Feedback";

let lastId = 0;

/** A component whose code is fetched when it is first shown. */
export function lazy<P extends object>(load: () => Promise<FunctionComponent<P>>): FunctionComponent<P> {
  const queryKey = ["component", ++lastId];
  return (props) => {
    const { data: Component, error } = useQuery({ queryKey, queryFn: load, staleTime: "static", gcTime: Infinity });
    if (Component) return <Component {...props} />;
    if (!error) return <Skeleton />;
    return (
      <ReloadNotice error="This part of the console did not load. It may have been updated, or the network is down." />
    );
  };
}
