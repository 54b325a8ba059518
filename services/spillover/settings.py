"""spillover.toml and SPILLOVER_* variables, validated once."""

import os
import re
import tomllib
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    NestedSecretsSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from spillover.errors import SpilloverError
from spillover.records import ChannelKind, Method, ScoredMessage

FILE = "spillover.toml"
Role = Literal["channel", "time", "text", "id", "toxicity", "origin"]
"""What a column of an input table can hold."""
NAME_PATTERN = r"\*|\^.*\$"
"""What Polars reads as a pattern of column names."""
_TAKEN = {*ScoredMessage.__struct_fields__, "start", "count", "story"}
"""The columns that a score stands beside, in messages and in windows."""


def _construct_name(name: str) -> str:
    if not re.fullmatch(r"[^\W\d_]\w*", name) or name in _TAKEN:
        raise ValueError("a construct's name is a word, which may hold _ and digits, and is not a message's column")
    return name


def _signal_name(name: str) -> str:
    if name in _TAKEN - {"toxicity"} or re.fullmatch(NAME_PATTERN, name, re.DOTALL):
        raise ValueError(f'the name "{name}" is reserved; rename the column')
    return name


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("not a known encoding; try cp1252 or utf-16") from None
    return name


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class InputSettings(Section):
    encoding: Annotated[str, AfterValidator(_encoding)] = Field("utf-8-sig", description="Of CSV and JSON files")
    date_order: Literal["dmy", "mdy"] | None = Field(None, description="Of dates such as 03/04/2024")
    timezone: ZoneInfo = Field(ZoneInfo("UTC"), description="Of times that state no offset")
    columns: dict[Role, str] = Field({}, description='Which column holds what, such as `text = "caption"`')


class ToxicitySettings(Section):
    encoder: Path | None = Field(None, description="A folder with the built-in model's encoder, in place of a download")
    head: Path | None = Field(None, description="A head from `spillover toxicity fit`, in place of the built-in one")
    model: str | None = Field(None, description="Your own classifier: a hub name or a folder")
    label: str | None = Field(None, description="Which of that classifier's labels is toxicity")
    languages: tuple[str, ...] | None = Field(None, description="The languages that it reads; unset means all")


class ConstructSettings(Section):
    enabled: bool = Field(True, description="Whether constructs are trained and scored")
    model: Path | None = Field(None, description="A trained model, in place of training on the messages")
    language: str | None = Field(None, description="Of the default constructs' words; unset means the corpus's own")
    define: dict[Annotated[str, AfterValidator(_construct_name)], str] = Field(
        {}, description='Further or changed constructs, such as `fraud = "rigged + stolen - theft"`'
    )
    plain_mean: bool = Field(False, description="Average a message's words without weights, as the paper does")
    min_messages: int = Field(100_000, ge=1, description="Messages with text that training waits for")
    retrain_days: float = Field(7, gt=0, description="Days of event time between trainings, when live")


class EstimationSettings(Section):
    method: Method = Field("calibrated", description="How edges are found")
    signal: Annotated[str, AfterValidator(_signal_name)] = Field(
        "toxicity", description="The score that the network is built on"
    )
    window_days: int = Field(28, ge=1, description="Days that a live network looks back over")
    false_discovery_rate: float = Field(
        0.05, gt=0, lt=1, description="Of established edges; live, one enters at half of it and stays up to 4 times it"
    )
    max_lag_minutes: int = Field(30, ge=5, le=1440, multiple_of=5, description="The longest lag that is tried singly")
    leads: int = Field(1000, ge=0, description="How many pairs are kept beside the established edges")
    seed: int = Field(0, ge=0, description="Of every random draw")
    idtxl_python: Path | None = Field(None, description="A Python that has IDTxl; unset means this one")


class BrokerSettings(Section):
    security: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        "PLAINTEXT", description="Kafka's protocol"
    )
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field("PLAIN", description="For SASL")
    username: str | None = Field(None, description="For SASL")
    password: SecretStr | None = Field(None, description="For SASL")
    ca_file: Path | None = Field(None, description="The brokers' certificate authority; unset means the system's")
    cert_file: Path | None = Field(None, description="The client's certificate")
    key_file: Path | None = Field(None, description="The client certificate's key")
    prefix: str = Field("spillover", pattern=r"^[A-Za-z0-9_.-]+$", description="Of topics and consumer groups")
    partitions: int = Field(12, ge=1, description="Of each new topic, which is the most workers that a stage can use")
    replicas: int | None = Field(None, ge=1, description="Of each new topic; unset means up to 3")


class TelegramSettings(Section):
    api_id: int | None = Field(None, description="From my.telegram.org")
    api_hash: SecretStr | None = Field(None, description="From my.telegram.org")
    session: Path | None = Field(None, description="The login's file; unset means one in the data folder")
    requests_per_minute: float = Field(60, gt=0, description="The request budget")


class XSettings(Section):
    bearer_token: SecretStr | None = Field(None, description="Of an app in X's developer portal")
    api_url: str | None = Field(None, pattern="^https?://", description="In place of X's own, for a proxy")
    daily_cap: int = Field(2000, ge=1, description="The most posts that are read, and paid for, in a UTC day")
    stream: bool = Field(True, description="Use the filtered stream where the plan allows it")
    poll_seconds: float = Field(60, gt=0, le=900, description="Between searches, when there is no stream; up to 900")


class Watch(Section):
    telegram: str | None = Field(None, description="A public channel or group: its name, link or id")
    account: str | None = Field(None, description="An X account: its handle or id")
    query: str | None = Field(None, description="An X search query; `label` names its channel")
    label: str | None = Field(None, description="The name to show")
    group: str | None = Field(None, description="Channels of a group are also watched for surges together")
    topic: str | None = Field(None, description="Any label, for the network's assortativity by topic")
    language: str | None = Field(None, description="The ISO 639 code of its usual language")

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if sum(map(bool, (self.telegram, self.account, self.query))) != 1:
            raise ValueError("an entry has exactly one of telegram, account and query")
        return self


Sensitivity = Literal["low", "normal", "high"]


class AlertSettings(Section):
    sensitivity: Sensitivity = Field("normal", description="`low`, `normal` or `high`")
    notify: tuple[SecretStr, ...] = Field((), description="Apprise addresses that incidents are sent to")
    notify_outages: bool = Field(True, description="Send outages there too. Turn it off if Alertmanager pages for them")


class Election(Section):
    name: str = Field(min_length=1, description="Shown on the charts")
    start: date = Field(description="The period's first day; baselines are frozen as they were before it")
    end: date = Field(description="Its last day")
    timezone: ZoneInfo = Field(ZoneInfo("UTC"), description="Of those days")
    sensitivity: Sensitivity | None = Field(None, description="Of alerts during it; unset means the usual one")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end < self.start:
            raise ValueError("end is before start")
        return self

    @property
    def period(self) -> tuple[datetime, datetime]:
        """From its first midnight up to its last, in UTC."""
        first, last = (datetime.combine(day, time(), self.timezone) for day in (self.start, self.end + timedelta(1)))
        return first.astimezone(UTC), last.astimezone(UTC)


class ChannelLabels(Section):
    label: str | None = Field(None, description="The name to show")
    group: str | None = Field(None, description="Channels of a group are also watched for surges together")
    kind: ChannelKind | None = Field(None, description="`chat` or `channel`")
    topic: str | None = Field(None, description="Any label, for the network's assortativity by topic")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings):
    """Options given to a command win over variables, and variables over the file."""

    model_config = SettingsConfigDict(
        env_prefix="SPILLOVER_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True, toml_file=FILE
    )

    data: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        Path("~/.local/share/spillover"), description="The folder for SQLite and models"
    )
    database: SecretStr | None = Field(None, description="The store's URL; unset means SQLite in the data folder")
    kafka: str | None = Field(None, description="Kafka's bootstrap servers, separated by commas")
    host: str = Field("127.0.0.1", description="The address to listen on; any but loopback needs `password`")
    port: int = Field(8750, ge=0, le=65535, description="Of the console and /metrics")
    worker_port: int = Field(0, ge=0, le=65535, description="Of a worker's health and metrics; 0 takes a free one")
    password: SecretStr | None = Field(None, min_length=12, description="Guards the console, its API and /metrics")
    public_url: str | None = Field(None, pattern="^https?://", description="The console's address as operators see it")
    hostnames: tuple[str, ...] = Field((), description="Further names that the console answers to")
    retention_days: int | None = Field(
        None, ge=1, description="Age at which a message's text is dropped; unset means never"
    )
    pseudonym_key: SecretStr | None = Field(
        None, description="Keys authors' pseudonyms; unset means one in the data folder"
    )
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = Field("INFO", description="Of the services' logs")
    threads: int = Field(default_factory=_cores, ge=1, description="Cores to use; unset means all")
    dask: str | None = Field(None, description="A Dask scheduler's address, to estimate on its cluster")
    input: InputSettings = InputSettings()
    toxicity: ToxicitySettings = ToxicitySettings()
    constructs: ConstructSettings = ConstructSettings()
    estimation: EstimationSettings = EstimationSettings()
    alerts: AlertSettings = AlertSettings()
    broker: BrokerSettings = BrokerSettings()
    telegram: TelegramSettings = TelegramSettings()
    x: XSettings = XSettings()
    channels: dict[str, ChannelLabels] = {}
    watch: tuple[Watch, ...] = ()
    elections: tuple[Election, ...] = ()

    @property
    def models(self) -> Path:
        """Where built and trained models are kept."""
        return self.data / "models"

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        secrets = NestedSecretsSettingsSource(
            file_secret_settings,
            secrets_dir=os.environ.get("SPILLOVER_SECRETS") or None,
            secrets_dir_missing="error",
            secrets_nested_delimiter="__",
        )
        return init_settings, env_settings, secrets, TomlConfigSettingsSource(settings_cls)


def load_settings(**options: Any) -> Settings:
    """The settings, under a command's options. An option or a section's option that is `None` was not given."""
    try:
        return Settings(**_given(options))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise SpilloverError(f"Bad setting ({FILE}, SPILLOVER_* or an option). {'; '.join(faults)}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SpilloverError(f"{FILE} is not valid TOML: {error}.") from None
    except SettingsError as error:
        raise SpilloverError(f"Bad setting: {error}. A variable that holds a list or a table must be JSON.") from None


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _given(value) if isinstance(value, dict) else value
        for name, value in options.items()
        if value is not None
    }
