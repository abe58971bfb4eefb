"""The record of who changed what. An entry shares a transaction with its change."""

from typing import Any

from sqlmodel import Session

from packgate.storage.tables import Change


def record(session: Session, actor: str, action: str, subject: str, **detail: Any) -> None:
    Change.append(session, actor=actor, action=action, subject=subject, detail=detail)
