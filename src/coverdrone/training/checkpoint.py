"""The state that an unfinished run goes on from: one safetensors file."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coverdrone.core.errors import InputError
from coverdrone.core.files import write_atomically
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.policy_file import METADATA_KEY, PolicyRecord, read_record
from coverdrone.training.journal import Arrays

CHECKPOINT_FILE_NAME = "checkpoint.safetensors"
_FORMAT = "1"


@dataclass(frozen=True)
class Checkpoint:
    record: PolicyRecord
    maps_checksum: str
    arrays: Arrays

    def write(self, run: Path) -> None:
        from safetensors.numpy import save

        metadata = {METADATA_KEY: self.record.to_json(), "format": _FORMAT, "maps": self.maps_checksum}
        metadata["checksum"] = _checksum(metadata[METADATA_KEY], self.arrays)
        write_atomically(run / CHECKPOINT_FILE_NAME, save(self.arrays, metadata))

    @classmethod
    def read(cls, run: Path) -> "Checkpoint":
        from safetensors import SafetensorError, safe_open

        path = run / CHECKPOINT_FILE_NAME
        try:
            with safe_open(path, "np") as file:
                metadata = file.metadata() or {}
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, TypeError):
            raise InputError(f"{path}: not a checkpoint, or a damaged one: it does not load as safetensors") from None
        if metadata.get("format", _FORMAT) != _FORMAT:
            raise InputError(
                f"{path}: written in format {metadata['format']} by a newer coverdrone; upgrade to open it"
            )
        record = read_record(path, metadata)
        if metadata.get("checksum") != _checksum(metadata[METADATA_KEY], arrays):
            raise InputError(f"{path}: a damaged checkpoint: its checksum does not match")
        return cls(record, metadata.get("maps", ""), arrays)


def maps_checksum(plans: Sequence[FloorPlan]) -> str:
    return _checksum("", {str(number): np.packbits(plan.region, axis=1) for number, plan in enumerate(plans)})


def _checksum(text: str, arrays: Arrays) -> str:
    total = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(array.tobytes(), zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), total))
    return f"{total:08x}"
