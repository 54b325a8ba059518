"""spillover.toml and SPILLOVER_* variables, validated once."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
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


def _construct_name(name: str) -> str:
    if not re.fullmatch(r"[^\W\d_]\w*", name) or name in {*ScoredMessage.__struct_fields__, "start", "count"}:
        raise ValueError("a construct's name is a word, which may hold _ and digits, and is not a message's column")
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
    encoding: Annotated[str, AfterValidator(_encoding)] = Field("utf-8-sig", description="Of CSV files")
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
    signal: str = Field("toxicity", description="The score that the network is built on")
    window_days: int = Field(28, ge=1, description="Days that a live network looks back over")
    false_discovery_rate: float = Field(0.05, gt=0, lt=1, description="The highest q-value of an established edge")
    max_lag_minutes: int = Field(30, ge=5, le=1440, multiple_of=5, description="The longest lag that is tried singly")
    leads: int = Field(1000, ge=0, description="How many pairs are kept beside the established edges")
    seed: int = Field(0, ge=0, description="Of every random draw")
    idtxl_python: Path | None = Field(None, description="A Python that has IDTxl; unset means this one")


class ChannelLabels(Section):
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
    port: int = Field(8750, ge=0, le=65535, description="Of the live page and /metrics, on loopback")
    threads: int = Field(default_factory=_cores, ge=1, description="Cores to use; unset means all")
    dask: str | None = Field(None, description="A Dask scheduler's address, to estimate on its cluster")
    input: InputSettings = InputSettings()
    toxicity: ToxicitySettings = ToxicitySettings()
    constructs: ConstructSettings = ConstructSettings()
    estimation: EstimationSettings = EstimationSettings()
    channels: dict[str, ChannelLabels] = {}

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
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)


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
        raise SpilloverError(f"A SPILLOVER_* variable that holds a list or a table must be JSON: {error}.") from None


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _given(value) if isinstance(value, dict) else value
        for name, value in options.items()
        if value is not None
    }
