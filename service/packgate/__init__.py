"""A gated model registry: only a pack that passes its gate becomes production."""
