"""A critic loop as its owner writes it."""

from string import Template
from typing import Self

from pydantic import Field, model_validator

from packgate.core.errors import Invalid
from packgate.core.spec import Name, Spec


class Role(Spec):
    pack: str | None = Field(None, max_length=200)
    model: Name | None = None
    """That model's production, as it is when a job starts."""
    endpoint: Name | None = None
    answers: Name | None = None
    """For the planner: a dataset of `id` and `output`."""
    template: str | None = Field(None, min_length=1, max_length=20_000)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for source in (self.pack, self.model, self.endpoint, self.answers)) != 1:
            raise ValueError("a role needs one of `pack`, `model`, `endpoint` and `answers`")
        return self


class Loop(Spec):
    planner: Role
    critics: dict[Name, Role] = Field(min_length=1, max_length=8)
    fixer: Role
    skip_fixer_if_it_runs: bool = False

    @model_validator(mode="after")
    def _roles_fit(self) -> Self:
        self.critics = dict(sorted(self.critics.items()))  # stored JSON may not keep an order
        given = [(self.planner, {"task"}), (self.fixer, {"task", "answer", "critiques"})]
        for role, known in given + [(critic, {"task", "answer"}) for critic in self.critics.values()]:
            if role.answers and role is not self.planner:
                raise ValueError("only the planner can be a file of answers")
            if unknown := set(Template(role.template or "").get_identifiers()) - known:
                raise ValueError(
                    f"a template has ${unknown.pop()}, and its role knows ${', $'.join(sorted(known))}"
                )
        if self.fixer.template and "critiques" not in Template(self.fixer.template).get_identifiers():
            raise ValueError("the fixer's template must show it the $critiques")
        return self

    def critic_of(self, model: str) -> str:
        names = [name for name, role in self.critics.items() if role.model == model]
        if len(names) != 1:
            raise Invalid(f"The loop must have exactly one critic whose `model` is {model!r}.")
        return names[0]
