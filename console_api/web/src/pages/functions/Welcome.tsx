/** The home page of a tenant with no functions, which deploys a template as the first. */

import { Rocket } from "lucide-preact";
import { useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import { api, dataOf } from "../../api/client";
import { Editor } from "../../editor/Editor";
import { useTitle } from "../../lib/hooks";
import { LANGUAGES, type LanguageName, languageOf } from "../../lib/languages";
import { functionHref, HOME, NEW_FUNCTION } from "../../shell/navigation";
import { LanguageIcon } from "../../ui/Badges";
import { Button } from "../../ui/Button";
import { ErrorNotice } from "../../ui/Feedback";
import { toast } from "../../ui/Toasts";
import { useSlowMutation } from "../../ui/useSlowMutation";
import { DeployProgress } from "../function/DeployProgress";
import { TEMPLATES } from "./templates";

const NAME = "hello";

export function Welcome() {
  useTitle("Welcome");
  const [, navigate] = useLocation();
  const [language, setLanguage] = useState<LanguageName>("python");
  const { code } = TEMPLATES[language];
  const { mainFile, label } = languageOf(language);
  const deploy = useSlowMutation({
    mutationFn: () => dataOf(api.POST("/console/api/functions", { body: { name: NAME, language, code } })),
    onSuccess() {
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
        {LANGUAGES.map(({ name, label }) => (
          <label key={name} class="choice">
            <input
              type="radio"
              name="template"
              checked={name === language}
              disabled={deploy.isPending}
              onChange={() => setLanguage(name)}
            />
            <LanguageIcon language={name} />
            <span>
              <strong>{label}</strong> <span class="about">{TEMPLATES[name].about}</span>
            </span>
          </label>
        ))}
      </div>
      <div class="card preview">
        <div class="card-head">
          <code class="grow muted">
            {NAME} / {mainFile}
          </code>
          <Button variant="primary" icon={Rocket} busy={deploy.isPending} onClick={() => deploy.mutate()}>
            Deploy {label} template
          </Button>
        </div>
        <Editor filename={mainFile} value={code} />
      </div>
      {deploy.isPending && <DeployProgress name={NAME} />}
      <ErrorNotice error={deploy.error} />
      <p class="muted">
        Or <Link href={NEW_FUNCTION}>write your own</Link>, or{" "}
        <Link href={`${NEW_FUNCTION}?from=zip`}>upload a zip</Link>.
      </p>
    </div>
  );
}
