/** Says where the sources of calls are worked out, because Fission's router does not tell them apart. */

import { Notice } from "../../ui/Feedback";
import { useTriggers } from "../triggers/common";

/** Covers one function, or all of them if `only` is left out. */
export function SharedCounts({ only }: { only?: string }) {
  const schedules = useTriggers("timetriggers").data ?? [];
  const watched = useTriggers("kwtriggers").data?.map(({ functionName }) => functionName) ?? [];
  const posting = schedules.filter(({ method }) => method === "POST").map(({ functionName }) => functionName);
  const names = [...new Set(posting)].filter((name) => watched.includes(name) && (only ?? name) === name);
  if (!names.length) return null;
  return (
    <Notice tone="info">
      A schedule and a watch both call {new Intl.ListFormat("en").format(names)} with POST, and Fission counts those
      calls together. Each is counted once. As many as were due count as scheduled, and the rest as events, so a single
      call may be under the wrong one. To tell them apart, give the schedule another method.
    </Notice>
  );
}
