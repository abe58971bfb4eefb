"""A new prompt, put to a pack and to production, and then added to a suite. A job's page has the answers."""

import io
from typing import Annotated

from fastapi import Form, Request, Response, UploadFile

from packgate.core.hashing import canonical
from packgate.schemas.requests import Question
from packgate.server.api import jobs as job_routes
from packgate.server.api import suites as suite_routes
from packgate.server.pages import frame, uploads

router = frame.router()


@router.post("/ui/packs/{id}/try")
def try_form(id: str, post: frame.Submit, prompt: frame.Text, suite: Annotated[str, Form()] = "") -> Response:
    question = frame.body(Question, prompt=prompt, suite=suite)
    return frame.see(frame.url("jobs", job_routes.try_pack(id, question, post).id))


@router.post("/ui/jobs/{id}/task")
def add_task_form(request: Request, id: str, post: frame.AddTasks, reference: frame.Text) -> Response:
    tried = job_routes.get_answers(post.registry, id)
    messages = [message.model_dump() for message in tried.messages]
    row = canonical({"messages": messages, "reference": reference, "split": "train"})
    file = UploadFile(io.BytesIO(row), size=len(row), filename="task.jsonl")
    form = frame.body(suite_routes.SuiteForm, name=tried.suite, file=file, append=True)
    return uploads.account(request, post, suite_routes.upload_suite(form, post, Response()))
