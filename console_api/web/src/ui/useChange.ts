import { type UseMutationOptions, useMutation } from "@tanstack/preact-query";
import { useEffect, useRef } from "preact/hooks";
import { toast } from "./Toasts";

/** A mutation that may take long. Toasts show its warnings, and its failure if its page or dialog has gone by then. */
export function useChange<Result, Input = void>(options: UseMutationOptions<Result, Error, Input>) {
  const gone = useRef(false);
  useEffect(
    () => () => {
      gone.current = true;
    },
    [],
  );
  return useMutation({
    ...options,
    onSettled(result) {
      for (const warning of (result as { warnings?: string[] } | undefined)?.warnings ?? []) toast(warning, "warn");
    },
    onError({ message }) {
      if (gone.current) toast(message.replace(/\n.*/s, ""), "bad");
    },
  });
}
