/** A function's Revisions tab, which compares any two deploys, file by file, and rolls back. */

import { useQuery } from "@tanstack/preact-query";
import { Download, History } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, dataOf, type Schemas } from "../../api/client";
import { byName, type FunctionDetail, ifUnchanged } from "../../api/queries";
import { useUrlState } from "../../lib/hooks";
import { hasDraft } from "../../state/drafts";
import { canEdit } from "../../state/session";
import { Badge } from "../../ui/Badges";
import { Button, IconButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { EmptyState, Notice, QueryView } from "../../ui/Feedback";
import { type Option, Select } from "../../ui/Field";
import { Card } from "../../ui/Layout";
import { RelativeTime } from "../../ui/Time";
import { toast } from "../../ui/Toasts";
import { ProjectDiff } from "../files/ProjectDiff";
import { downloadZip, projectQuery } from "../files/queries";
import { useSeenVersion } from "./useSeenVersion";

type Revision = Schemas["Revision"];

export function Revisions({ fn }: { fn: FunctionDetail }) {
  const [url, setUrl] = useUrlState();
  const [rollingBackTo, setRollingBackTo] = useState<number>();
  const revisions = useQuery({
    queryKey: ["function", fn.name, "revisions", fn.uid, fn.package],
    queryFn: () => dataOf(api.GET("/console/api/functions/{name}/revisions", byName(fn.name))),
    select: (all) => all.toSorted((a, b) => b.revision - a.revision),
  });
  const all = revisions.data ?? [];
  const named = (key: string, among: Revision[]) => among.find(({ revision }) => String(revision) === url.get(key));
  const chosen = named("revision", all) ?? all.find(({ current }) => !current);
  const others = all.filter((each) => each !== chosen);
  const against =
    named("against", others) ??
    others.find(({ current }) => current) ??
    others.find(({ revision }) => revision < (chosen?.revision ?? 0)) ??
    others.at(-1);

  const actions = chosen && against && (
    <div class="row wrap">
      <Select
        aria-label="Compare with"
        options={others.map(
          ({ revision, current }): Option => [
            String(revision),
            `Against revision ${revision}${current ? " (live)" : ""}`,
          ],
        )}
        value={String(against.revision)}
        onValue={(number) => setUrl({ revision: String(chosen.revision), against: number })}
      />
      <IconButton label="Download as a zip" icon={Download} onClick={() => downloadZip(fn.name, chosen.revision)} />
      {!chosen.current && !fn.read_only && canEdit.value && (
        <Button icon={History} onClick={() => setRollingBackTo(chosen.revision)}>
          Roll back
        </Button>
      )}
    </div>
  );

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
                      {each.rolled_back_from
                        ? `rolled back from ${each.rolled_back_from}`
                        : (each.archive_filename ?? (each.source_type === "archive" ? "files" : "code"))}
                    </span>
                  </button>
                </li>
              ))}
            </ol>
          )}
        </QueryView>
      </Card>
      {chosen && against ? (
        <Card
          title={`Revision ${chosen.revision}`}
          about={
            against.current
              ? "What rolling back would change in the live code."
              : `What changes from revision ${against.revision} to this one.`
          }
          actions={actions}
        >
          <Comparison fn={fn} before={against} after={chosen} />
        </Card>
      ) : (
        revisions.data && (
          <div class="card">
            <EmptyState icon={History} title="No earlier revision yet">
              Every deploy adds one, to compare and roll back to.
            </EmptyState>
          </div>
        )
      )}
      {rollingBackTo !== undefined && (
        <RollBack fn={fn} revision={rollingBackTo} onClose={() => setRollingBackTo(undefined)} />
      )}
    </div>
  );
}

function Comparison({ fn, before, after }: { fn: FunctionDetail; before: Revision; after: Revision }) {
  const [old, next] = [useQuery(projectQuery(fn, before)), useQuery(projectQuery(fn, after))];
  const { name } = fn;
  return (
    <QueryView query={old}>
      {(from) => (
        <QueryView query={next}>
          {(to) => <ProjectDiff before={{ name, project: from }} after={{ name, project: to }} />}
        </QueryView>
      )}
    </QueryView>
  );
}

function RollBack({ fn, revision, onClose }: { fn: FunctionDetail; revision: number; onClose: () => void }) {
  const { change, conflicted } = useSeenVersion(fn);
  const rollBack = async () => {
    await change(`You rolled back to revision ${revision}`, (seen) =>
      dataOf(api.POST("/console/api/functions/{name}/rollback", { ...ifUnchanged(seen), body: { revision } })),
    );
    toast(`Rolled back to revision ${revision}`);
  };
  return (
    <FormDialog
      title={`Roll back to revision ${revision}?`}
      action={conflicted ? "Roll back anyway" : "Roll back"}
      onSubmit={rollBack}
      onClose={onClose}
    >
      <p>{fn.name} serves that code from now on. Its variables and triggers stay as they are.</p>
      {hasDraft(fn) && <Notice tone="warn">Your unsaved changes stay in the editor.</Notice>}
    </FormDialog>
  );
}
