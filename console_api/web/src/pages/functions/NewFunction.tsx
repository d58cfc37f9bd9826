/** The page that creates a function from typed code, a framework's template or a zip. */

import { useMutation } from "@tanstack/preact-query";
import { Eye, Rocket } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { api, changesNothing, dataOf, type Schemas } from "../../api/client";
import { forgetCached, useFunctionNames } from "../../api/queries";
import { upload } from "../../api/upload";
import { failureOf, type Location } from "../../lib/failure";
import { MOD, useLatest, useShortcut, useUrlState } from "../../lib/hooks";
import { LANGUAGES } from "../../lib/languages";
import { freeName, nameProblem } from "../../lib/names";
import { functionHref } from "../../shell/navigation";
import {
  changeNewFunction,
  clearNewFunction,
  isFilledIn,
  type NewFunctionDraft,
  newFunctionDraft,
  type Origin,
} from "../../state/newFunction";
import { canEdit } from "../../state/session";
import { Button } from "../../ui/Button";
import { RadioGroup } from "../../ui/Choices";
import { FormDialog } from "../../ui/Dialog";
import { useFileDrop } from "../../ui/Dropzone";
import { EmptyState, ErrorNotice, Notice, QueryView } from "../../ui/Feedback";
import type { Option } from "../../ui/Field";
import { handleSubmit } from "../../ui/form";
import { PageHead } from "../../ui/Layout";
import { toast } from "../../ui/Toasts";
import { useSlowMutation } from "../../ui/useSlowMutation";
import { ArchivePicker, requireArchive } from "../function/ArchivePicker";
import { archiveProblems, type FileProblem, problemsIn } from "../function/checks";
import { DeployFailure } from "../function/DeployFailure";
import { DeployProgress } from "../function/DeployProgress";
import { ProblemsDialog } from "../function/ProblemsDialog";
import { NewFunctionFields } from "./NewFunctionFields";
import { checksOf, StarterEditor } from "./StarterEditor";
import { codeFields, oneFileStarter, type Starter, useProjectStarters } from "./starters";

const ORIGINS: Option[] = [
  ["", "Write code"],
  ["zip", "Upload a zip"],
];

export function NewFunction() {
  if (canEdit.value) return <NewFunctionForm />;
  return (
    <>
      <PageHead title="New function" />
      <div class="card">
        <EmptyState icon={Eye} title="Viewers cannot make functions">
          Ask an editor of this workspace, or switch to your own.
        </EmptyState>
      </div>
    </>
  );
}

/** Where the code comes from: what the address says, or else what was chosen when the page was left. */
function useOrigin() {
  const [url, setUrl] = useUrlState();
  const [from = "", language = "", template = ""] = ["from", "language", "template"].map((key) => url.get(key) ?? "");
  const origin = from || language || template ? { from, language, template } : newFunctionDraft().origin;
  useEffect(() => changeNewFunction({ origin }), [origin.from, origin.language, origin.template]);
  // Typed code and a zip each have their own language. A zip's is detected until one is chosen for it.
  const otherLanguage = useRef("");
  const choose = (change: Partial<Origin>) => {
    const next = { ...origin, ...change };
    if (next.from !== origin.from) [next.language, otherLanguage.current] = [otherLanguage.current, origin.language];
    changeNewFunction({ origin: next });
    setUrl(next);
  };
  return [origin, choose] as const;
}

/** Everything that a deploy sends, as it was when Deploy was pressed. */
interface Creation {
  name: string;
  send: () => Promise<Schemas["CreatedFunction"]>;
  onCreated: () => void;
}

function NewFunctionForm() {
  const [, navigate] = useLocation();
  const draft = newFunctionDraft();
  const { fields, methods, typed, archive } = draft;
  const [origin, choose] = useOrigin();
  const fromZip = origin.from === "zip";
  const chosen = LANGUAGES.find(({ name }) => name === origin.language)?.name;
  const projects = useProjectStarters();
  const starter = origin.template
    ? projects.data?.find(({ id }) => id === origin.template)
    : oneFileStarter(chosen ?? "python");
  const [uploaded, setUploaded] = useState(1);
  const [reveal, setReveal] = useState<Location>();
  const [held, setHeld] = useState<{ creation: Creation; problems: FileProblem[] }>();
  const [discarding, setDiscarding] = useState(false);
  const form = useRef<HTMLFormElement>(null);
  const taken = useFunctionNames();
  const stem = fromZip ? archive?.name.replace(/\.zip$/i, "") : starter?.template && `hello-${starter.id}`;
  const suggestion = freeName(stem || "hello", taken);

  const create = useSlowMutation({
    mutationFn: ({ send }: Creation) => send(),
    onSuccess({ name }, { onCreated }) {
      onCreated();
      forgetCached(name);
      toast(`${name} is live`);
      // Somebody who went elsewhere during the build stays there.
      if (form.current) navigate(functionHref(name), { replace: true });
    },
  });
  const check = useMutation({
    meta: changesNothing,
    async mutationFn() {
      const name = fields.name || suggestion;
      // Somebody who went on to fill in the next function during the build keeps that.
      const erase = (spared: Partial<NewFunctionDraft>) =>
        (form.current || newFunctionDraft().fields === fields) && clearNewFunction(spared);
      if (fromZip) {
        const all = { ...fields, name, language: chosen, methods: methods?.join(), archive: requireArchive(archive) };
        const send: Creation["send"] = () =>
          upload({ method: "POST", url: "/console/api/functions", fields: all, onProgress: setUploaded });
        // Code that was typed beside the zip has not been deployed.
        const creation = { name, send, onCreated: () => erase({ typed }) };
        return { creation, problems: await archiveProblems(all.archive, chosen, fields.entrypoint) };
      }
      if (!starter) throw new Error("Choose a template first.");
      const { route, ttl, timeout } = fields;
      const code = codeFields(starter, typed[starter.id]);
      const body = { name, ...code, route, methods, ttl, timeout: Number(timeout) || null };
      const send = () => dataOf(api.POST("/console/api/functions", { body }));
      // Nor has what was typed for another language or template.
      const { [starter.id]: _deployed, ...others } = typed;
      const creation = { name, send, onCreated: () => erase({ typed: others }) };
      return { creation, problems: await problemsIn(checksOf(starter, typed[starter.id])) };
    },
    onMutate: () => create.reset(),
    onSuccess: (checked) => (checked.problems.length ? setHeld(checked) : create.mutate(checked.creation)),
  });
  const busy = check.isPending || create.isPending;
  const problem = busy ? undefined : nameProblem(fields.name, taken);
  const submit = () => {
    if (busy) toast("This function is being deployed", "info");
    else if (problem) toast(`Name: ${problem}`, "warn");
    else check.mutate();
  };
  const dropping = useFileDrop((file) => {
    changeNewFunction({ archive: file });
    choose({ from: "zip" });
  });
  useShortcut("mod+s", () => form.current?.requestSubmit());

  const isSent = useLatest(busy || create.isSuccess);
  useEffect(
    () => () => {
      if (isFilledIn(newFunctionDraft()) && !isSent.current)
        toast("The new function is not deployed. What you filled in is kept while this tab is open.", "warn");
    },
    [],
  );

  const edit = ({ id, files }: Starter, path: string, text: string) => {
    const { [id]: before, ...others } = newFunctionDraft().typed;
    const changed = Object.entries({ ...before, [path]: text }).filter(([each, now]) => now !== files[each]);
    changeNewFunction({ typed: changed.length ? { ...others, [id]: Object.fromEntries(changed) } : others });
  };
  const failure = failureOf(create.error);

  return (
    <>
      <PageHead title="New function" about="It answers at its URL as soon as it is deployed.">
        <RadioGroup
          label="Source"
          options={ORIGINS}
          value={fromZip ? "zip" : ""}
          onValue={(from) => choose({ from })}
        />
      </PageHead>
      <div class="split">
        {fromZip ? (
          <div class="card card-body stack">
            {draft.archiveName && !archive && (
              <Notice tone="warn">A reload does not keep a zip. Choose {draft.archiveName} again.</Notice>
            )}
            <ArchivePicker
              file={archive}
              onFile={(file) => changeNewFunction({ archive: file })}
              over={dropping}
              language={chosen}
              entrypoint={fields.entrypoint}
            />
            {Boolean(failure?.log) && <DeployFailure failure={failure} />}
          </div>
        ) : (
          <section class="card pane code new" aria-label="Code">
            {starter ? (
              <StarterEditor
                key={starter.id}
                starter={starter}
                edits={typed[starter.id]}
                onEdit={busy ? undefined : (path, text) => edit(starter, path, text)}
                reveal={reveal}
                onReveal={setReveal}
              />
            ) : (
              <QueryView query={projects}>
                {() => <Notice tone="warn">There is no template called {origin.template}. Choose another.</Notice>}
              </QueryView>
            )}
            {Boolean(failure?.log) && <DeployFailure failure={failure} onOpen={setReveal} />}
          </section>
        )}
        <form class="card" ref={form} onSubmit={handleSubmit(submit)} aria-label="New function">
          <div class="card-body stack">
            <NewFunctionFields {...{ origin, starter, projects, suggestion, problem }} onOrigin={choose} />
            {create.isPending && <DeployProgress name={create.variables.name} uploaded={fromZip ? uploaded : 1} />}
            <ErrorNotice error={check.error ?? (failure?.log ? undefined : create.error)} />
            {failure?.log && (
              <p class="text-bad">
                It failed, so no function was made. The cause is below the {fromZip ? "zip" : "code"}.
              </p>
            )}
          </div>
          <div class="card-foot">
            {isFilledIn(draft) && (
              <Button variant="quiet" disabled={busy} onClick={() => setDiscarding(true)}>
                Start over
              </Button>
            )}
            <Button type="submit" variant="primary" icon={Rocket} busy={busy} disabled={Boolean(problem)}>
              Deploy <kbd>{MOD} S</kbd>
            </Button>
          </div>
        </form>
      </div>
      {held && (
        <ProblemsDialog
          problems={held.problems}
          onDeploy={() => create.mutate(held.creation)}
          onClose={() => setHeld(undefined)}
        />
      )}
      {discarding && (
        <FormDialog
          title="Start over?"
          action="Discard"
          danger
          onSubmit={async () => {
            clearNewFunction({ origin });
            create.reset();
            check.reset();
          }}
          onClose={() => setDiscarding(false)}
        >
          <p>The fields, the zip and the code that you typed are discarded.</p>
        </FormDialog>
      )}
    </>
  );
}
