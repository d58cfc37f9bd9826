/** A function's Revisions tab, which compares earlier deploys with the live one and rolls back. */

import { useQuery } from "@tanstack/preact-query";
import { History } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, dataOf, type Schemas } from "../../api/client";
import { byName, type FunctionDetail, ifUnchanged } from "../../api/queries";
import { useUrlState } from "../../lib/hooks";
import { languageOf } from "../../lib/languages";
import { Badge } from "../../ui/Badges";
import { Button } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { EmptyState, QueryView } from "../../ui/Feedback";
import { Card } from "../../ui/Layout";
import { RelativeTime } from "../../ui/Time";
import { toast } from "../../ui/Toasts";
import { SourceDiff } from "./SourceDiff";

export function Revisions({ fn }: { fn: FunctionDetail }) {
  const [url, setUrl] = useUrlState();
  const revisions = useQuery({
    queryKey: ["function", fn.name, "revisions", fn.package],
    queryFn: () => dataOf(api.GET("/console/api/functions/{name}/revisions", byName(fn.name))),
    select: (all) => all.toSorted((a, b) => b.revision - a.revision),
  });
  const all = revisions.data ?? [];
  const chosen =
    all.find(({ revision }) => String(revision) === url.get("revision")) ?? all.find(({ current }) => !current);

  return (
    <div class="split reverse">
      <Card title="Revisions" about="The last ten deploys are kept.">
        <QueryView query={revisions}>
          {() => (
            <ol>
              {all.map((each) => (
                <li key={each.revision}>
                  <button
                    type="button"
                    class="revision"
                    aria-current={each === chosen}
                    onClick={() => setUrl({ revision: String(each.revision) })}
                  >
                    <span class="row">
                      <strong class="grow">Revision {each.revision}</strong>
                      {each.current && <Badge tone="good">Live</Badge>}
                    </span>
                    <span class="muted small truncate">
                      <RelativeTime at={each.created_at} /> ·{" "}
                      {each.source_type === "archive" ? (each.archive_filename ?? "zip") : "code"}
                    </span>
                  </button>
                </li>
              ))}
            </ol>
          )}
        </QueryView>
      </Card>
      {chosen && !chosen.current ? (
        <Comparison fn={fn} revision={chosen} />
      ) : (
        revisions.data && (
          <div class="card">
            <EmptyState
              icon={History}
              title={chosen ? `Revision ${chosen.revision} is live` : "No earlier revision yet"}
            >
              {all.length > 1
                ? "Choose another to see how it differs, and to roll back to it."
                : "Every deploy adds one, to compare and roll back to."}
            </EmptyState>
          </div>
        )
      )}
    </div>
  );
}

function Comparison({ fn, revision: chosen }: { fn: FunctionDetail; revision: Schemas["Revision"] }) {
  const { revision, package: stored } = chosen;
  const [confirming, setConfirming] = useState(false);
  const source = useQuery({
    queryKey: ["function", fn.name, "revision", stored, fn.created_at],
    queryFn: () =>
      dataOf(
        api.GET("/console/api/functions/{name}/revisions/{revision}", {
          params: { path: { name: fn.name, revision } },
        }),
      ),
    staleTime: "static",
  });
  const rollBack = async () => {
    await api.POST("/console/api/functions/{name}/rollback", { ...ifUnchanged(fn), body: { revision } });
    toast(`Rolled back to revision ${revision}`);
  };
  const action = !fn.read_only && (
    <Button icon={History} onClick={() => setConfirming(true)}>
      Roll back
    </Button>
  );

  return (
    <Card title={`Revision ${revision}`} about="What rolling back would change in the live code." actions={action}>
      <QueryView query={source}>
        {(after) => <SourceDiff language={languageOf(fn.language)} before={fn} after={after} />}
      </QueryView>
      {confirming && (
        <FormDialog
          title={`Roll back to revision ${revision}?`}
          action="Roll back"
          onSubmit={rollBack}
          onClose={() => setConfirming(false)}
        >
          <p>{fn.name} serves that code from now on. Its variables and triggers stay as they are.</p>
        </FormDialog>
      )}
    </Card>
  );
}
