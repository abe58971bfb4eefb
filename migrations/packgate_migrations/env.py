from typing import Any, Literal

from alembic import context
from sqlalchemy import TypeDecorator
from sqlmodel import SQLModel


def _plain_type(kind: str, item: Any, _: Any) -> str | Literal[False]:
    """A migration names SQLAlchemy's types, which outlast SQLModel's wrappers around them."""
    return f"sa.{item.impl!r}" if kind == "type" and isinstance(item, TypeDecorator) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=SQLModel.metadata,
    render_item=_plain_type,
)
with context.begin_transaction():
    context.run_migrations()
