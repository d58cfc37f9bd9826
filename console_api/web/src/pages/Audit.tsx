/** The audit log page, which lists who changed what. */

import { useInfiniteQuery } from "@tanstack/preact-query";
import { ScrollText, Search } from "lucide-preact";
import { api, dataOf, type Schemas } from "../api/client";
import { POLL_MS } from "../api/queries";
import { useDebounced, useUrlState } from "../lib/hooks";
import { nameProblem } from "../lib/names";
import { Badge, type Tone } from "../ui/Badges";
import { Button } from "../ui/Button";
import { EmptyState, QueryView } from "../ui/Feedback";
import { Input } from "../ui/Field";
import { PageHead, Table } from "../ui/Layout";
import { RelativeTime } from "../ui/Time";

const VERBS: Record<string, [Tone, string]> = {
  create: ["good", "Created"],
  clone: ["good", "Cloned"],
  update: ["info", "Changed"],
  rotate: ["info", "Rotated"],
  rollback: ["warn", "Rolled back"],
  pause: ["warn", "Paused"],
  resume: ["good", "Resumed"],
  revoke: ["bad", "Revoked"],
  export: ["neutral", "Exported"],
  delete: ["bad", "Deleted"],
};
const KINDS: Record<string, string> = {
  timetrigger: "schedule",
  mqtrigger: "SQS trigger",
  kwtrigger: "watch trigger",
  "api-token": "API token",
  "gateway-token": "gateway token of",
};

export function Audit() {
  const [url, setUrl] = useUrlState();
  const typed = url.get("function") ?? "";
  const search = useDebounced(typed.trim().toLowerCase(), 300);
  const log = useInfiniteQuery({
    queryKey: ["audit", search],
    queryFn: async ({ pageParam: before }): Promise<Schemas["AuditPage"]> =>
      nameProblem(search)
        ? { entries: [], next_before: null }
        : dataOf(api.GET("/console/api/audit", { params: { query: { function: search || undefined, before } } })),
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (page) => page.next_before,
    select: ({ pages }) => pages.flatMap((page) => page.entries),
    refetchInterval: POLL_MS,
  });

  return (
    <>
      <PageHead title="Audit log" about="Who changed what, newest first." />
      <div class="card">
        <div class="card-head">
          <div class="search">
            <Search />
            <Input
              type="search"
              aria-label="Function"
              placeholder="A function's full name"
              value={typed}
              onValue={(name) => setUrl({ function: name })}
            />
          </div>
        </div>
        <QueryView query={log}>
          {(entries) =>
            entries.length ? (
              <Table label="Audit log" columns={["When", "Change", ["Details", "wide-only"], ["Who", "wide-only"]]}>
                {entries.map((entry) => (
                  <Entry key={entry.id} entry={entry} />
                ))}
              </Table>
            ) : (
              <EmptyState icon={ScrollText} title={search ? `No entries for ${search}` : "Nothing has changed yet"}>
                {search
                  ? "Type the function's whole name, or clear the field."
                  : "Deploys, rollbacks, triggers and deletions are recorded here."}
              </EmptyState>
            )
          }
        </QueryView>
        {log.hasNextPage && (
          <div class="card-foot">
            <Button busy={log.isFetchingNextPage} onClick={() => log.fetchNextPage()}>
              Show older entries
            </Button>
          </div>
        )}
      </div>
    </>
  );
}

function Entry({ entry: { at, action, target, detail, actor } }: { entry: Schemas["AuditEntry"] }) {
  const [kind = "", verb = ""] = action.split(".");
  const [tone, done] = VERBS[verb] ?? ["neutral", verb];
  const details = Object.entries(detail)
    .filter(([, value]) => value !== null && value !== "")
    .map(([key, value]) => `${key.replaceAll("_", " ")}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join(" · ");
  return (
    <tr>
      <td class="muted">
        <RelativeTime at={at} />
      </td>
      <td>
        <div class="row wrap">
          <Badge tone={tone}>{done}</Badge>
          <span class="muted">{KINDS[kind] ?? kind}</span>
          <span class="name">{target}</span>
        </div>
        <div class="narrow-only muted small anywhere">{[actor, details].filter(Boolean).join(" · ")}</div>
      </td>
      <td class="wide-only muted small anywhere">{details}</td>
      <td class="wide-only">{actor}</td>
    </tr>
  );
}
