"""The operator's settings, read from the environment."""

from collections.abc import Mapping
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct
from platformdirs import user_data_path

from patchbot.errors import UsageError
from patchbot.forges.connection import github_addresses

Positive = Annotated[int, Meta(gt=0)]


class Endpoints(Struct, frozen=True):
    api: str
    server: str

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> Self:
        return cls(*github_addresses(environment))


class AppSettings(Struct, frozen=True, kw_only=True):
    """Each field but `github` is the variable PATCHBOT_<FIELD>. docs/app.md describes them."""

    github: Endpoints
    app_id: str
    private_key_file: str
    webhook_secret: str = ""
    database_url: str = ""
    allowed_hosts: str = ""
    jobs: Positive = 4
    job_seconds: Positive = 900
    job_memory_mb: Positive = 2048
    job_disk_mb: Positive = 4096
    cache_mb: Positive = 20480
    sweep_seconds: Positive = 6 * 3600
    retry_seconds: Positive = 30
    lease_seconds: Annotated[int, Meta(ge=6)] = 60

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{user_data_path('patchbot') / 'app.sqlite'}"


def load_app_settings(environment: Mapping[str, str]) -> AppSettings:
    values: dict[str, object] = {"github": Endpoints.of(environment)}
    for field in msgspec.structs.fields(AppSettings):
        if field.name in values:
            continue
        variable = f"PATCHBOT_{field.name.upper()}"
        if text := environment.get(variable, "").strip():
            try:
                values[field.name] = msgspec.convert(text, field.type, strict=False)
            except msgspec.ValidationError as error:
                raise UsageError(f"{variable}={text}: {error}") from error
        elif field.required:
            raise UsageError(f"{variable} is not set. `patchbot create-app` registers an App and saves its settings.")
    return msgspec.convert(values, AppSettings)
