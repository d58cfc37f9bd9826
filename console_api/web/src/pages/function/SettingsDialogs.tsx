/** The dialogs that clone and delete a function. Each goes by the version that it was opened on. */

import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { api, dataOf, queryClient } from "../../api/client";
import {
  byName,
  changeSince,
  type FunctionDetail,
  fetchFunction,
  forgetCached,
  useFunctionNames,
} from "../../api/queries";
import { freeName, nameProblem } from "../../lib/names";
import { functionHref, HOME } from "../../shell/navigation";
import { setDraft } from "../../state/drafts";
import { hasUnsavedChanges } from "../../state/unsaved";
import { setVariableEdits } from "../../state/variableEdits";
import { FormDialog } from "../../ui/Dialog";
import { TextField } from "../../ui/Field";
import { toast } from "../../ui/Toasts";
import { forgetRequests } from "./savedRequests";

interface Props {
  fn: FunctionDetail;
  onClose: () => void;
}

export function CloneDialog({ fn, onClose }: Props) {
  const [, navigate] = useLocation();
  const [seen, setSeen] = useState(fn.etag);
  const taken = useFunctionNames();
  const [typed, setTyped] = useState("");
  const [route, setRoute] = useState("");
  const name = typed || freeName(`${fn.name}-copy`, taken);
  const problem = nameProblem(typed, taken);
  const clone = async () => {
    const { etag } = await fetchFunction(fn.name);
    setSeen(etag);
    if (etag !== seen)
      throw new Error(`Somebody else changed ${fn.name} in the meantime. Clone again to copy it as it is now.`);
    const body = { new_name: name, route };
    const created = await dataOf(api.POST("/console/api/functions/{name}/clone", { ...byName(fn.name), body }));
    forgetCached(name);
    toast(`${name} is live`);
    navigate(functionHref(name));
    return created;
  };
  return (
    <FormDialog
      title={`Clone ${fn.name}`}
      action="Clone"
      incomplete={Boolean(problem)}
      onSubmit={clone}
      onClose={onClose}
    >
      <p>
        The copy gets the deployed code, the variables, the methods and the timeout. Its triggers (schedules, queues and
        watches), its time to live and its earlier revisions are left behind.
        {hasUnsavedChanges(fn) && " So are your unsaved changes."}
      </p>
      <TextField label="Name" placeholder={name} problem={problem} value={typed} onValue={setTyped} />
      <TextField label="Route" mono placeholder={`/${name}`} value={route} onValue={setRoute} />
    </FormDialog>
  );
}

export function DeleteDialog({ fn, onClose }: Props) {
  const [, navigate] = useLocation();
  const [began] = useState(fn);
  const [typed, setTyped] = useState("");
  const remove = async () => {
    await changeSince(
      began,
      () => `Somebody else changed ${fn.name} in the meantime, so it was not deleted. Close this and look at it again.`,
      (options) => api.DELETE("/console/api/functions/{name}", options),
    );
    setDraft(fn.name, undefined);
    setVariableEdits(began, undefined);
    forgetRequests(fn.name);
    await queryClient.refetchQueries({ queryKey: ["functions"] });
    navigate(HOME, { replace: true });
    queryClient.removeQueries({ queryKey: ["function", fn.name] });
    forgetCached(fn.name);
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
