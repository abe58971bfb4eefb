"""The answers of the Hugging Face Hub's protocol, with the Hub's own field names."""

from typing import Literal

from pydantic import BaseModel


class Sibling(BaseModel):
    rfilename: str
    size: int


class ModelInfo(BaseModel):
    id: str
    sha: str
    private: bool = True
    library_name: str = "transformers"
    pipeline_tag: str = "text-generation"
    tags: list[str] = ["packgate"]
    siblings: list[Sibling]


class LargeFile(BaseModel):
    oid: str
    size: int
    pointerSize: int = 0


class RepoFile(BaseModel):
    type: Literal["file"] = "file"
    path: str
    size: int
    oid: str
    lfs: LargeFile


class RepoFolder(BaseModel):
    type: Literal["directory"] = "directory"
    path: str
    oid: str


class Ref(BaseModel):
    name: str
    ref: str
    targetCommit: str


class Refs(BaseModel):
    branches: list[Ref]
    tags: list[Ref]
    converts: list[Ref] = []
    pullRequests: list[Ref] = []


class AccessToken(BaseModel):
    displayName: str
    role: Literal["read"] = "read"


class Auth(BaseModel):
    type: Literal["access_token"] = "access_token"
    accessToken: AccessToken


class User(BaseModel):
    type: Literal["user"] = "user"
    name: str
    orgs: list[str] = []
    auth: Auth
