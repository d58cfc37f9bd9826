"""Browser sessions and API tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "sign_in_sessions",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("encrypted", sa.Text, nullable=False),
        sa.Column("expires_at", TIME, nullable=False),
        sa.Column("renewing_until", TIME),
    )
    op.create_index("sign_in_sessions_by_expiry", "sign_in_sessions", ["expires_at"])
    required = ("namespace", "name", "role", "issuer", "env", "subject", "email", "username")
    op.create_table(
        "api_tokens",
        sa.Column("hash", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in required),
        sa.Column("team", sa.Text),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("expires_at", TIME, nullable=False),
        sa.Column("last_used_at", TIME),
        sa.UniqueConstraint("namespace", "name", name="api_tokens_by_name"),
    )
