"""Immutable rows: uploaded prompts, and the curricula that surgeries trained on."""

from sqlmodel import Session, col, or_, select

from packgate.errors import NotFound
from packgate.tables import Dataset


def get(session: Session, name_or_digest: str) -> Dataset:
    """A name means the newest dataset that has it."""
    named = or_(Dataset.name == name_or_digest, Dataset.digest == name_or_digest)
    if not (dataset := session.exec(select(Dataset).where(named).order_by(col(Dataset.seq).desc())).first()):
        raise NotFound(f"There is no dataset {name_or_digest!r}.")
    return dataset
