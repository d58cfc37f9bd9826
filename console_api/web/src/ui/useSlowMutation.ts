/** The hook for a change that may still be running after its page or dialog has closed. */

import { type UseMutationOptions, useMutation } from "@tanstack/preact-query";
import { useEffect, useRef } from "preact/hooks";
import { toast } from "./Toasts";

/** Like useMutation, but toasts show the result's warnings, and a failure that comes after the component has gone. */
export function useSlowMutation<Result, Input = void>(options: UseMutationOptions<Result, Error, Input>) {
  const unmounted = useRef(false);
  useEffect(
    () => () => {
      unmounted.current = true;
    },
    [],
  );
  return useMutation({
    ...options,
    onSettled(result) {
      for (const warning of (result as { warnings?: string[] } | undefined)?.warnings ?? []) toast(warning, "warn");
    },
    onError({ message }) {
      if (unmounted.current) toast(message.replace(/\n.*/s, ""), "bad");
    },
  });
}
