"""Which files are kept from the language model."""

import pytest

from console_api.assist.archives import Upload, excerpt
from console_api.assist.project_excerpt import excerpt_of
from console_api.assist.schemas import AskRequest
from pulumi_fission.core.packaging import language

SECRET_NAMES = """
.env .ENV.local .env-prod .env_test .envrc prod.env .env.local.php .dev.vars .pgpass .my.cnf .git-credentials
.git/config .aws/credentials home/.kube/config .docker/config.json .npmrc .yarnrc.yml .netrc client_secret.json
client_secret_12.apps.json local.settings.json appsettings.Production.json config/secrets.yml secrets/db.yaml
credentials token.txt api-keys.toml service-account-1.json auth.json pip.conf tls.key id_ed25519 prod.auto.tfvars
terraform.tfstate.backup wp-config.php
"""
SECRET_TEXTS = {
    "config.json": '{"db": {"Password": "x"}}',
    "config/database.yml": "password: x",
    "app.ini": "STRIPE_SECRET_KEY = x",
    "notes.md": "-----BEGIN PRIVATE KEY-----",
}
HARMLESS = {
    ".gitignore": ".env",
    ".fissionignore": "secrets.txt",
    ".eslintrc.json": "{}",
    "package.json": '{"dependencies": {"jsonwebtoken": "^9"}}',
    "requirements.txt": "tiktoken==0.7",
    "tokens.py": "token = read()",
    "templates/reset_password.html": "Password: <input>",
    "settings.yaml": "password: ${DB_PASSWORD}\nmax_tokens: 5",
}


def shown(path, text):
    request = AskRequest(prompt="why", files=[{"path": path, "text": text}], path=path)
    return excerpt_of(request).shown


@pytest.mark.parametrize(("path", "text"), [*((name, "x") for name in SECRET_NAMES.split()), *SECRET_TEXTS.items()])
def test_a_file_with_a_secret_is_left_out_even_when_it_is_open(path, text):
    assert shown(path, text) == {}


@pytest.mark.parametrize(("path", "text"), HARMLESS.items())
def test_a_file_that_only_speaks_of_secrets_is_shown(path, text):
    assert shown(path, text) == {path: text}


def test_a_zips_source_file_with_a_secrets_name_is_left_out():
    upload = Upload(language("php"), None, entrypoint="")
    upload.contents |= {".env.local.php": b"hidden", "main.php": b"shown"}
    assert ("shown" in excerpt(upload), "hidden" in excerpt(upload)) == (True, False)
