"""One App in each language. Each reads the same variable, which is kept in a Secret."""

import pulumi

import pulumi_fission as fission

for language in ("python", "nodejs", "go", "php", "ruby", "perl"):
    app = fission.App(
        f"greet-{language}",
        language=language,
        source_dir=f"functions/{language}",
        route=f"/greet/{language}",
        env_vars={"GREETING": "Hello"},
    )
    pulumi.export(language, app.url)
