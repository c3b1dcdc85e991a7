"""A project's optional kernel-evidence.toml."""

from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from collector.model.hardware import (
    DEFAULT_DEVICE,
    DeviceKey,
    Hardware,
    HardwareTable,
    bundled_hardware,
)
from collector.model.record import Record, did_you_mean

DEFAULT_BAND_PERCENT = 1.0


class Settings(Record):
    device: DeviceKey = DEFAULT_DEVICE
    band_percent: Annotated[float, Field(ge=0, lt=100)] = DEFAULT_BAND_PERCENT
    hardware: dict[DeviceKey, Hardware] = {}

    @cached_property
    def table(self) -> HardwareTable:
        return {**bundled_hardware(), **self.hardware}

    @model_validator(mode="after")
    def _main_device_is_known(self) -> Self:
        if self.device not in self.table:
            hint = did_you_mean(self.device, list(self.table))
            raise ValueError(f"device '{self.device}' is not in the hardware table. {hint}")
        return self
