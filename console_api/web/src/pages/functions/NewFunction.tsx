/** The page that creates a function from typed code or from a zip. */

import { Rocket } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { api, dataOf, type Schemas } from "../../api/client";
import { useFunctionNames } from "../../api/queries";
import { upload } from "../../api/upload";
import { MOD, useShortcut, useUnloadWarning, useUrlState } from "../../lib/hooks";
import { LANGUAGES, type LanguageName, languageOf } from "../../lib/languages";
import { freeName, nameProblem } from "../../lib/names";
import { METHODS } from "../../lib/request";
import { functionHref } from "../../shell/navigation";
import type { Source } from "../../state/drafts";
import { tenantKey } from "../../state/session";
import { tabStore } from "../../state/storage";
import { Button } from "../../ui/Button";
import { CheckboxGroup, RadioGroup } from "../../ui/Choices";
import { useFileDrop } from "../../ui/Dropzone";
import { ErrorNotice } from "../../ui/Feedback";
import { type Option, SelectField, TextField } from "../../ui/Field";
import { bindFields, handleSubmit } from "../../ui/form";
import { PageHead } from "../../ui/Layout";
import { toast } from "../../ui/Toasts";
import { useSlowMutation } from "../../ui/useSlowMutation";
import { ArchivePicker, requireArchive } from "../function/ArchivePicker";
import { DeployProgress } from "../function/DeployProgress";
import { SourceEditor, useProblems } from "../function/SourceEditor";
import { LANGUAGE_OPTIONS, LIFETIMES, TIMEOUT_INPUT } from "./options";
import { TEMPLATES } from "./templates";

const ORIGINS: Option[] = [
  ["", "Write code"],
  ["zip", "Upload a zip"],
];

/** What was typed, for each language, so that neither switching language nor leaving the page loses it. */
function useTypedSources() {
  const key = tenantKey("new-function");
  const [typed, setTyped] = useState(() => tabStore.get<Partial<Record<LanguageName, Source>>>(key) ?? {});
  useEffect(() => void tabStore.set(key, typed), [key, typed]);
  useUnloadWarning(Object.keys(typed).length > 0);
  return { typed, setTyped, forget: () => tabStore.set(key, undefined) };
}

export function NewFunction() {
  const [, navigate] = useLocation();
  const [url, setUrl] = useUrlState();
  const fromZip = url.get("from") === "zip";
  const chosen = LANGUAGES.find(({ name }) => name === url.get("language"))?.name;
  const language = chosen ?? "python";
  const { typed, setTyped, forget } = useTypedSources();
  const source = typed[language] ?? { code: TEMPLATES[language].code, deps: "" };
  const problems = useProblems(languageOf(language), fromZip ? "" : source.code);
  // The list page hands over a zip that was dropped on it.
  const [archive, setArchive] = useState<File | undefined>(history.state?.archive);
  const [uploaded, setUploaded] = useState(1);
  const [fields, setFields] = useState({ name: "", route: "", entrypoint: "", timeout: "", ttl: "" });
  const [methods, setMethods] = useState<string[]>(); // Until they are chosen, the code decides.
  const form = useRef<HTMLFormElement>(null);
  const taken = useFunctionNames();
  const suggestion = freeName((fromZip && archive?.name.replace(/\.zip$/i, "")) || "hello", taken);
  const bind = bindFields(fields, setFields);

  const create = useSlowMutation({
    mutationFn(name: string): Promise<Schemas["CreatedFunction"]> {
      if (fromZip) {
        const all = { ...fields, name, language: chosen, methods: methods?.join(), archive: requireArchive(archive) };
        return upload({ method: "POST", url: "/console/api/functions", fields: all, onProgress: setUploaded });
      }
      const { route, ttl, timeout } = fields;
      const body = { name, language, ...source, route, methods, ttl, timeout: Number(timeout) || null };
      return dataOf(api.POST("/console/api/functions", { body }));
    },
    onSuccess({ name }) {
      if (!fromZip) forget();
      toast(`${name} is live`);
      // Somebody who went elsewhere during the build stays there.
      if (form.current) navigate(functionHref(name), { replace: true });
    },
  });
  const problem = create.isPending ? undefined : nameProblem(fields.name, taken);
  const submit = handleSubmit(() => !create.isPending && create.mutate(fields.name || suggestion));
  const dropping = useFileDrop((file) => {
    setArchive(file);
    setUrl({ from: "zip" });
  });
  useShortcut("mod+s", () => form.current?.requestSubmit());

  return (
    <>
      <PageHead title="New function" about="It answers at its URL as soon as it is deployed.">
        <RadioGroup
          label="Source"
          options={ORIGINS}
          value={fromZip ? "zip" : ""}
          onValue={(from) => setUrl({ from })}
        />
      </PageHead>
      <div class="split">
        {fromZip ? (
          <div class="card card-body">
            <ArchivePicker
              file={archive}
              onFile={setArchive}
              over={dropping}
              language={chosen}
              entrypoint={fields.entrypoint}
            />
          </div>
        ) : (
          <section class="card pane code new" aria-label="Code">
            <SourceEditor
              key={language}
              language={languageOf(language)}
              source={source}
              problems={problems}
              onSource={(next) => setTyped({ ...typed, [language]: next })}
            />
          </section>
        )}
        <form class="card" ref={form} onSubmit={submit} aria-label="New function">
          <div class="card-body stack">
            <TextField label="Name" placeholder={suggestion} problem={problem} {...bind("name")} />
            <SelectField
              label="Language"
              options={fromZip ? [["", "Detect from the files"], ...LANGUAGE_OPTIONS] : LANGUAGE_OPTIONS}
              value={fromZip ? (chosen ?? "") : language}
              onValue={(next) => setUrl({ language: next })}
            />
            {fromZip && (
              <TextField label="Entrypoint" mono placeholder="Detect from the files" {...bind("entrypoint")} />
            )}
            <TextField
              label="Route"
              mono
              placeholder={`/${fields.name || suggestion}`}
              hint="It may hold variables, as in /items/{id}."
              {...bind("route")}
            />
            <CheckboxGroup
              label="Methods"
              options={METHODS}
              values={methods ?? ["GET", "POST"]}
              onValues={setMethods}
            />
            {!methods && (
              <p class="muted">An application, such as FastAPI or Express, gets every method unless you choose.</p>
            )}
            <div class="columns pair">
              <TextField label="Timeout, seconds" {...TIMEOUT_INPUT} {...bind("timeout")} />
              <SelectField label="Delete after" options={[["", "Never"], ...LIFETIMES]} {...bind("ttl")} />
            </div>
            {create.isPending && <DeployProgress name={create.variables} uploaded={fromZip ? uploaded : 1} />}
            <ErrorNotice error={create.error} />
          </div>
          <div class="card-foot">
            <Button type="submit" variant="primary" icon={Rocket} busy={create.isPending} disabled={Boolean(problem)}>
              Deploy <kbd>{MOD} S</kbd>
            </Button>
          </div>
        </form>
      </div>
    </>
  );
}
