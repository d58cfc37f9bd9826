import { useQuery } from "@tanstack/preact-query";
import type { FunctionComponent } from "preact";
import { Button } from "./Button";
import { ErrorNotice, Loading } from "./States";

let lastId = 0;

/** A component whose code is fetched when it is first shown. */
export function lazy<P extends object>(load: () => Promise<FunctionComponent<P>>): FunctionComponent<P> {
  const queryKey = ["component", ++lastId];
  return (props) => {
    const { data: Component, error } = useQuery({ queryKey, queryFn: load, staleTime: "static", gcTime: Infinity });
    if (Component) return <Component {...props} />;
    if (!error) return <Loading />;
    return (
      <ErrorNotice
        error="This part of the console did not load. It may have been updated, or the network is down."
        actions={
          <Button small onClick={() => location.reload()}>
            Reload
          </Button>
        }
      />
    );
  };
}
