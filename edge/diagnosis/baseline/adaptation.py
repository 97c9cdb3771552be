"""Matches what was learned to the sensors and geometry of today.

What no longer matches is set aside, not deleted: it is valid again once a mistyped setting is put back.
"""

from edge.capture import Wiring
from edge.diagnosis.baseline.learned import Learned, Track, TrackId
from edge.diagnosis.baseline.measures import Part, parts
from edge.diagnosis.baseline.sensors import Sensor, sensor_of

_SETS_KEPT = 2


def adapt(learned: Learned, wiring: Wiring) -> tuple[dict[tuple[int, Part], Track], list[str]]:
    """The track of each channel's row and part, and what a person should know."""
    before = {id_: track for id_, track in learned.tracks.items() if track.spreads}
    in_use: dict[TrackId, Track] = {}
    tracks, notes = {}, []
    sensors = list(dict.fromkeys(id_.sensor for id_ in reversed(before)))
    for row, channel in enumerate(wiring.channels):
        sensor = next((s for s in sensors if not s.changes(wiring, row)), sensor_of(wiring, row))
        for part in parts(wiring.machine):
            id_ = TrackId(sensor, part.kind.name, part.name, part.geometry)
            in_use[id_] = tracks[row, part] = before.get(id_) or Track()
        mine = {id_: track for id_, track in in_use.items() if id_.sensor == sensor}
        notes += [f"channel {channel}: {note}" for note in _notes(learned, before, mine, sensor, wiring, row)]
    aside = [(id_, track) for id_, track in before.items() if id_ not in in_use]
    aside.sort(key=lambda item: item[1].has_frozen)
    learned.tracks = dict(aside[-_SETS_KEPT * len(in_use) :]) | in_use
    for id_, track in learned.tracks.items():
        track.in_use = id_ in in_use
    return tracks, notes


def _notes(
    learned: Learned,
    before: dict[TrackId, Track],
    mine: dict[TrackId, Track],
    sensor: Sensor,
    wiring: Wiring,
    row: int,
) -> list[str]:
    outcome = "is not judged until a relearn" if learned.closed else "is learned anew"
    left = [id_ for id_, track in before.items() if track.in_use and id_ not in mine]
    if not any(track.spreads for track in mine.values()):
        for old in (id_.sensor for id_ in left):
            if old.channel == sensor.channel or old.source == sensor.source:
                return [
                    f"baseline invalid, as its {' and its '.join(old.changes(wiring, row))}; it {outcome}"
                ]
        return []
    returned = [id_.part for id_, track in mine.items() if not track.in_use]
    changed = {id_.part for id_ in left if id_.sensor == sensor}
    return [f"the earlier baseline is valid again for {', '.join(returned)}"] * bool(returned) + [
        f"baseline of {id_.part} invalid, as its geometry changed; it {outcome}"
        for id_, track in mine.items()
        if id_.part in changed and not track.spreads
    ]
