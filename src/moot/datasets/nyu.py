"""The old import path of `published.nyu`. Delete this once `moot.studies` uses the new one."""

from moot.datasets.published.nyu import (
    METADATA,
    Feedback,
    Piece,
    Room,
    nyu_folder,
    read_rooms,
    room_items,
)

__all__ = ["METADATA", "Feedback", "Piece", "Room", "nyu_folder", "read_rooms", "room_items"]
