import { type UseMutationOptions, useMutation } from "@tanstack/preact-query";
import { useEffect, useRef } from "preact/hooks";
import { toast } from "./Toasts";

/** A mutation that may take long. If its page or dialog has gone by the time it fails, a toast says so. */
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
    onError({ message }) {
      if (gone.current) toast(message.replace(/\n.*/s, ""), "bad");
    },
  });
}
