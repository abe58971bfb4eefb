"""The form that starts a surgery."""

from typing import Annotated

from fastapi import Depends, Form, Request, Response
from sqlmodel import col, select

from packgate.core.errors import Invalid
from packgate.gate import gates
from packgate.schemas.recipes import Recipe
from packgate.schemas.requests import SurgeryRequest
from packgate.server.api import jobs as job_routes
from packgate.server.api.access import CurrentRegistry
from packgate.server.pages import frame
from packgate.storage.tables import Dataset

router = frame.router()


@router.get("/ui/models/{name}/surgery")
def surgery_page(request: Request, registry: CurrentRegistry, name: str) -> Response:
    uploaded = select(Dataset.name).where(~col(Dataset.name).startswith("job_", autoescape=True))
    with registry.read() as session:
        return frame.page(
            request,
            "surgery",
            name=gates.get_model(session, name).name,
            rules=gates.rules(session, name),
            datasets=dict.fromkeys(session.exec(uploaded.order_by(col(Dataset.seq).desc()).limit(200))),
            fields=Recipe.model_json_schema()["properties"],
        )


async def _recipe(request: Request) -> dict[str, str]:
    """Only the fields that were filled in, since a surgery may choose the others."""
    form = await request.form()
    sent = {name: str(form.get(f"recipe.{name}", "")).strip() for name in Recipe.model_fields}
    return {name: value for name, value in sent.items() if value}


@router.post("/ui/models/{name}/surgery")
def surgery_form(
    name: str,
    post: frame.Submit,
    recipe: Annotated[dict[str, str], Depends(_recipe)],
    suites: Annotated[list[str] | None, Form()] = None,
    spare: Annotated[str, Form()] = "",
    promote: Annotated[bool, Form()] = False,
) -> Response:
    if not suites:
        raise Invalid("Choose at least one suite.")
    asked = frame.body(SurgeryRequest, model=name, suites=suites, spare=spare, recipe=recipe, promote=promote)
    return frame.see(frame.url("jobs", job_routes.start_surgery(post, asked).id))
