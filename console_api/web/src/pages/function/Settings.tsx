/** A function's Settings tab: its timeout and time to live, cloning and deletion. */

import { useMutation } from "@tanstack/preact-query";
import { CopyPlus, Trash2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api, hasStatus, queryClient } from "../../api/client";
import { changeSince, type FunctionDetail, functionQuery, type ifUnchanged } from "../../api/queries";
import { dateTime, plural } from "../../lib/format";
import { canEdit } from "../../state/session";
import { Button } from "../../ui/Button";
import { ErrorNotice, Notice } from "../../ui/Feedback";
import { Input, Select } from "../../ui/Field";
import { handleSubmit } from "../../ui/form";
import { Card } from "../../ui/Layout";
import { toast } from "../../ui/Toasts";
import { LIFETIMES, TIMEOUT_INPUT } from "../functions/options";
import { ReadOnlyNotice } from "./ReadOnlyNotice";
import { CloneDialog, DeleteDialog } from "./SettingsDialogs";

interface Props {
  fn: FunctionDetail;
}

const timeoutOf = ({ timeout }: FunctionDetail) => (timeout ? plural(timeout, "second") : "Default");
const expiryOf = ({ expires_at }: FunctionDetail) => (expires_at ? dateTime(expires_at) : "Never");

export function Settings({ fn }: Props) {
  const [dialog, setDialog] = useState<"clone" | "delete">();
  const close = () => setDialog(undefined);
  const facts = {
    Environment: fn.environment,
    Package: fn.package,
    Entrypoint: fn.entrypoint,
    Namespace: fn.namespace,
    Owner: fn.owner,
    Created: dateTime(fn.created_at),
    // An editor reads these in the forms.
    ...(!canEdit.value && { Timeout: timeoutOf(fn), Expires: expiryOf(fn) }),
  };

  return (
    <div class="stack narrow">
      {canEdit.value ? (
        <>
          <ReadOnlyNotice fn={fn} />
          <div class="card" key={fn.uid}>
            <Timeout fn={fn} />
            <Lifetime fn={fn} />
            <Setting title="Clone" about="An independent copy, with its own URL.">
              <Button icon={CopyPlus} onClick={() => setDialog("clone")}>
                Clone function
              </Button>
            </Setting>
            <Setting title="Delete" about="Removes its code, revisions, variables and triggers.">
              <Button variant="danger" icon={Trash2} disabled={fn.read_only} onClick={() => setDialog("delete")}>
                Delete function
              </Button>
            </Setting>
          </div>
        </>
      ) : (
        <Notice tone="neutral">
          You are a viewer of this workspace. Only its editors change, clone or delete a function.
        </Notice>
      )}
      <Card title="In the cluster">
        <dl class="card-body facts">
          {Object.entries(facts).flatMap(([term, value]) =>
            value ? [<dt key={term}>{term}</dt>, <dd key={`${term} is`}>{value}</dd>] : [],
          )}
        </dl>
      </Card>
      {dialog === "clone" && <CloneDialog fn={fn} onClose={close} />}
      {dialog === "delete" && <DeleteDialog fn={fn} onClose={close} />}
    </div>
  );
}

interface SettingProps {
  title: string;
  about: string;
  error?: Error | null;
  onSubmit?: () => void;
  children: ComponentChildren;
}

function Setting({ title, about, error, onSubmit, children }: SettingProps) {
  return (
    <form class="setting" aria-label={title} onSubmit={handleSubmit(onSubmit)}>
      <div>
        <h2>{title}</h2>
        <p class="muted small">{about}</p>
      </div>
      <div class="stack tight">
        <div class="row wrap">{children}</div>
        <ErrorNotice error={error} />
      </div>
    </form>
  );
}

/** One setting's unsaved value, and its save, which goes by the version that the edit began with. */
function useSetting<Value>(
  fn: FunctionDetail,
  conflict: (began: FunctionDetail, latest: FunctionDetail) => string | false,
  send: (value: Value, options: ReturnType<typeof ifUnchanged>) => Promise<unknown>,
  saved: (value: Value) => string,
) {
  const [edit, setEdit] = useState<{ typed: string; began?: FunctionDetail }>();
  const began = edit?.began ?? fn;
  const save = useMutation({
    async mutationFn(value: Value) {
      await changeSince(
        began,
        (latest) => conflict(began, latest),
        (options) => send(value, options),
      );
      await queryClient.invalidateQueries(functionQuery(fn.name));
      setEdit(undefined);
      toast(saved(value));
    },
    onError(error) {
      // The conflict has been shown, so the next save goes by the version that it told of.
      const latest = queryClient.getQueryData(functionQuery(fn.name).queryKey);
      if (hasStatus(error, 412)) setEdit((current) => current && { ...current, began: latest });
    },
  });
  return { typed: edit?.typed, type: (typed: string) => setEdit({ typed, began }), save };
}

function Timeout({ fn }: Props) {
  const { typed, type, save } = useSetting<number | null>(
    fn,
    (began, latest) =>
      began.timeout !== latest.timeout &&
      `Somebody else set the timeout to ${timeoutOf(latest)} in the meantime. Save again to replace that.`,
    (timeout, options) => api.PUT("/console/api/functions/{name}/timeout", { ...options, body: { timeout } }),
    (timeout) => (timeout ? "Timeout saved" : "The timeout is the default again"),
  );
  const seconds = typed ?? (fn.timeout ? String(fn.timeout) : "");
  const submit = () => save.mutate(Number(seconds) || null);
  return (
    <Setting title="Timeout" about="How long a call may take." error={save.error} onSubmit={submit}>
      <Input
        class="input short"
        aria-label="Timeout, seconds"
        {...TIMEOUT_INPUT}
        disabled={fn.read_only}
        value={seconds}
        onValue={type}
      />
      <span class="muted">seconds</span>
      <Button type="submit" busy={save.isPending && save.variables !== null} disabled={Number(seconds) === fn.timeout}>
        Save
      </Button>
      {fn.timeout > 0 && (
        <Button
          variant="quiet"
          busy={save.isPending && save.variables === null}
          disabled={fn.read_only}
          onClick={() => save.mutate(null)}
        >
          Use the default
        </Button>
      )}
    </Setting>
  );
}

function Lifetime({ fn }: Props) {
  const {
    typed: chosen = "24h",
    type: setChosen,
    save,
  } = useSetting<string | null>(
    fn,
    (began, latest) =>
      began.expires_at !== latest.expires_at &&
      `Somebody else set the expiry to ${expiryOf(latest)} in the meantime. Set it again to replace that.`,
    (ttl, options) => api.PUT("/console/api/functions/{name}/ttl", { ...options, body: { ttl } }),
    (ttl) => (ttl ? "Expiry set" : `${fn.name} no longer expires`),
  );
  const about = fn.expires_at
    ? `It will be deleted after ${dateTime(fn.expires_at)}.`
    : "It is kept until you delete it.";
  return (
    <Setting title="Time to live" about={about} error={save.error} onSubmit={() => save.mutate(chosen)}>
      <Select
        aria-label="Delete after"
        options={LIFETIMES.map(([value, label]) => [value, `${label} from now`])}
        disabled={fn.read_only}
        value={chosen}
        onValue={setChosen}
      />
      <Button type="submit" busy={save.isPending && save.variables !== null} disabled={fn.read_only}>
        Set expiry
      </Button>
      {fn.expires_at && (
        <Button
          variant="quiet"
          busy={save.isPending && save.variables === null}
          disabled={fn.read_only}
          onClick={() => save.mutate(null)}
        >
          Never expire
        </Button>
      )}
    </Setting>
  );
}
