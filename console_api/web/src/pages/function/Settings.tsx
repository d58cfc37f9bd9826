/** A function's Settings tab: its timeout and time to live, cloning and deletion. */

import { useMutation } from "@tanstack/preact-query";
import { CopyPlus, Trash2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { api, queryClient } from "../../api/client";
import { byName, type FunctionDetail, ifUnchanged, useFunctionNames } from "../../api/queries";
import { dateTime } from "../../lib/format";
import { freeName, nameProblem } from "../../lib/names";
import { functionHref, HOME } from "../../shell/navigation";
import { setDraft } from "../../state/drafts";
import { Button } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { ErrorNotice } from "../../ui/Feedback";
import { Input, Select, TextField } from "../../ui/Field";
import { handleSubmit } from "../../ui/form";
import { Card } from "../../ui/Layout";
import { toast } from "../../ui/Toasts";
import { LIFETIMES, TIMEOUT_INPUT } from "../functions/options";
import { ReadOnlyNotice } from "./ReadOnlyNotice";
import { forgetRequests } from "./savedRequests";

interface Props {
  fn: FunctionDetail;
}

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
  };

  return (
    <div class="stack narrow">
      <ReadOnlyNotice fn={fn} />
      <div class="card">
        <Timeout key={fn.timeout} fn={fn} />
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
      <Card title="In the cluster">
        <dl class="card-body facts">
          {Object.entries(facts).flatMap(([term, value]) =>
            value ? [<dt key={term}>{term}</dt>, <dd key={`${term} is`}>{value}</dd>] : [],
          )}
        </dl>
      </Card>
      {dialog === "clone" && <Clone fn={fn} onClose={close} />}
      {dialog === "delete" && <Delete fn={fn} onClose={close} />}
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

function Timeout({ fn }: Props) {
  const [seconds, setSeconds] = useState(fn.timeout ? String(fn.timeout) : "");
  const save = useMutation({
    mutationFn: () =>
      api.PUT("/console/api/functions/{name}/timeout", { ...byName(fn.name), body: { timeout: Number(seconds) } }),
    onSuccess: () => toast("Timeout saved"),
  });
  return (
    <Setting title="Timeout" about="How long a call may take." error={save.error} onSubmit={save.mutate}>
      <Input
        class="input short"
        aria-label="Timeout, seconds"
        {...TIMEOUT_INPUT}
        required
        disabled={fn.read_only}
        value={seconds}
        onValue={setSeconds}
      />
      <span class="muted">seconds</span>
      <Button type="submit" busy={save.isPending} disabled={Number(seconds) === fn.timeout}>
        Save
      </Button>
    </Setting>
  );
}

function Lifetime({ fn }: Props) {
  const [chosen, setChosen] = useState("24h");
  const save = useMutation({
    mutationFn: (ttl: string | null) =>
      api.PUT("/console/api/functions/{name}/ttl", { ...byName(fn.name), body: { ttl } }),
    onSuccess: (_, ttl) => toast(ttl ? "Expiry set" : `${fn.name} no longer expires`),
  });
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

function Clone({ fn, onClose }: Props & { onClose: () => void }) {
  const [, navigate] = useLocation();
  const taken = useFunctionNames();
  const [typed, setTyped] = useState("");
  const [route, setRoute] = useState("");
  const name = typed || freeName(`${fn.name}-copy`, taken);
  const problem = nameProblem(typed, taken);
  const clone = async () => {
    await api.POST("/console/api/functions/{name}/clone", { ...byName(fn.name), body: { new_name: name, route } });
    toast(`${name} is live`);
    navigate(functionHref(name));
  };
  return (
    <FormDialog
      title={`Clone ${fn.name}`}
      action="Clone"
      incomplete={Boolean(problem)}
      onSubmit={clone}
      onClose={onClose}
    >
      <TextField label="Name" placeholder={name} problem={problem} value={typed} onValue={setTyped} />
      <TextField label="Route" mono placeholder={`/${name}`} value={route} onValue={setRoute} />
    </FormDialog>
  );
}

function Delete({ fn, onClose }: Props & { onClose: () => void }) {
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState("");
  const remove = async () => {
    await api.DELETE("/console/api/functions/{name}", ifUnchanged(fn));
    setDraft(fn.name, undefined);
    forgetRequests(fn.name);
    await queryClient.refetchQueries({ queryKey: ["functions"] });
    navigate(HOME, { replace: true });
    queryClient.removeQueries({ queryKey: ["function", fn.name] });
    toast(`Deleted ${fn.name}`);
  };
  return (
    <FormDialog
      title={`Delete ${fn.name}?`}
      action="Delete"
      danger
      incomplete={typed.trim() !== fn.name}
      onSubmit={remove}
      onClose={onClose}
    >
      <p>
        Its URL stops answering, and its code, revisions, variables and triggers are removed. This cannot be undone.
      </p>
      <TextField label={`Type ${fn.name} to confirm`} value={typed} onValue={setTyped} />
    </FormDialog>
  );
}
