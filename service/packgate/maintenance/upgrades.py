"""What a migration cannot do, as it needs the store."""

from packgate.critics import keys
from packgate.gate import gates
from packgate.storage.registry import Registry


def opened(*, for_worker: bool = False) -> Registry:
    """The installation that the environment names, ready for a process that is starting."""
    registry = Registry.opened(for_worker=for_worker)
    finish(registry)
    return registry


def finish(registry: Registry) -> None:
    keys.encrypt_stored(registry)
    with registry.write() as session:
        gates.renew_defaults(session, registry.store)
