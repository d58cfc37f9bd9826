"""Writes the generated files that are out of date."""

from pulumi_fission.provider.codegen import generated_files

for path, text in generated_files().items():
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        print(f"Wrote {path}")
