/** The home page of a tenant with no functions, which deploys a template as the first. */

import { Rocket } from "lucide-preact";
import { useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import { api, dataOf } from "../../api/client";
import { forgetCached } from "../../api/queries";
import { Editor } from "../../editor/Editor";
import { failureOf } from "../../lib/failure";
import { plural } from "../../lib/format";
import { useTitle } from "../../lib/hooks";
import { LANGUAGES } from "../../lib/languages";
import { functionHref, HOME, NEW_FUNCTION } from "../../shell/navigation";
import { LanguageIcon } from "../../ui/Badges";
import { Button } from "../../ui/Button";
import { ErrorNotice, Notice } from "../../ui/Feedback";
import { toast } from "../../ui/Toasts";
import { useSlowMutation } from "../../ui/useSlowMutation";
import { DeployFailure } from "../function/DeployFailure";
import { DeployProgress } from "../function/DeployProgress";
import { codeFields, oneFileStarter, useProjectStarters } from "./starters";

const ONE_FILE_STARTERS = LANGUAGES.map(({ name }) => oneFileStarter(name));
const NAME = "hello";

export function Welcome() {
  useTitle("Welcome");
  const [, navigate] = useLocation();
  const [starter, setStarter] = useState(() => oneFileStarter("python"));
  const projects = useProjectStarters();
  const { label, files, openFile, template } = starter;
  const deploy = useSlowMutation({
    mutationFn: () => dataOf(api.POST("/console/api/functions", { body: { name: NAME, ...codeFields(starter) } })),
    onSuccess() {
      forgetCached(NAME);
      toast(`${NAME} is live. Send it a request.`);
      // Somebody who went elsewhere during the build stays there.
      if (HOME.startsWith(location.pathname)) navigate(functionHref(NAME));
    },
  });

  return (
    <div class="welcome">
      <div class="stack tight">
        <h1>Deploy your first function</h1>
        <p class="muted">Pick a template. It gets a public URL at once, and you can change the code afterwards.</p>
      </div>
      <div class="templates" role="radiogroup" aria-label="Template">
        {[...ONE_FILE_STARTERS, ...(projects.data ?? [])].map((each) => (
          <label key={each.id} class="choice">
            <input
              type="radio"
              name="template"
              aria-label={each.label}
              checked={each.id === starter.id}
              disabled={deploy.isPending}
              onChange={() => {
                setStarter(each);
                deploy.reset();
              }}
            />
            <LanguageIcon language={each.language} />
            <span>
              <strong>{each.label}</strong>{" "}
              <span class="about">
                {each.template ? `A project of ${plural(Object.keys(each.files).length, "file")}` : each.about}
              </span>
            </span>
          </label>
        ))}
      </div>
      <ErrorNotice error={projects.error && `The frameworks' templates did not load. ${projects.error.message}`} />
      {template && (
        <Notice tone={template.warning ? "warn" : "neutral"}>
          {starter.about} {template.warning}{" "}
          <Link href={`${NEW_FUNCTION}?template=${template.id}`}>Edit it before it is deployed</Link>.
        </Notice>
      )}
      {deploy.isPending && <DeployProgress name={NAME} />}
      <DeployFailure failure={failureOf(deploy.error)} />
      <div class="card preview">
        <div class="card-head">
          <code class="grow muted">
            {NAME} / {openFile}
          </code>
          <Button variant="primary" icon={Rocket} busy={deploy.isPending} onClick={() => deploy.mutate()}>
            Deploy {label} template
          </Button>
        </div>
        <Editor key={starter.id} filename={openFile} value={files[openFile] ?? ""} />
      </div>
      <p class="muted">
        Or <Link href={NEW_FUNCTION}>write your own</Link>, or{" "}
        <Link href={`${NEW_FUNCTION}?from=zip`}>upload a zip</Link>.
      </p>
    </div>
  );
}
