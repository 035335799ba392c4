"""What a search has covered in one area, as a result."""

from collections import Counter
from collections.abc import Sequence

from driverlab.reports.results import PointResult, Result, summed

PREFIX = "explore/covered:"


def covered(area: str, seed: str, parts: Sequence[Result]) -> Result:
    """Sum up parts of a search: each has its points, the number of its sequences, and its remarks as notes."""
    points: dict[tuple[str, str], PointResult] = {}
    for point in (each for part in parts for each in part.points):
        known = points.setdefault((point.occasion, point.text), point.model_copy())
        for flag in ("screened", "run", "screened_earlier", "run_earlier", "suspicion"):
            setattr(known, flag, getattr(known, flag) or getattr(point, flag))
    found, sequences = list(points.values()), sum(part.counts["histories"] for part in parts)
    tried, remarks = (
        sum(each.is_tried for each in found),
        list(dict.fromkeys(r for part in parts for r in part.remarks)),
    )
    lines = [f"{tried} of {len(found)} points and {sequences} sequences, with --seed {seed}.", *_lines(found), *remarks]
    return Result(
        id=f"{PREFIX}{area}",
        verdict="passed" if tried or sequences else "skipped",
        title="What the search covered",
        reason=None if tried or sequences else next(iter(remarks[-1:]), "the time was up before the first trial"),
        seconds=max(part.seconds for part in parts),
        counts={"points": tried, "histories": sequences, "next": max(part.counts.get("next", 0) for part in parts)},
        points=found,
        seed=seed,
        remarks=remarks,
        notes=[f"{area}: {line}" for line in lines],
        rules=summed(part.rules for part in parts),
        trials=[name for part in parts for name in part.trials],
        accepted=[each for part in parts for each in part.accepted],
        warnings=[each for part in parts for each in part.warnings],
    )


def _lines(points: Sequence[PointResult]) -> list[str]:
    lines = []
    if only_screened := sum(each.screened and not each.run for each in points):
        lines.append(f"{only_screened} of those points were only screened: no rule has judged them.")
    if left := sum(bool(each.suspicion and not each.run) for each in points):
        lines.append(f"{left} of these looked as wrong as another point, which was run in their place.")
    if earlier := sum((each.screened_earlier or each.run_earlier) and not each.is_tried for each in points):
        lines.append(f"{earlier} more points were tried by earlier runs.")
    totals = Counter((each.occasion, each.call, each.fault) for each in points)
    done = Counter((each.occasion, each.call, each.fault) for each in points if each.is_tried)
    for occasion, call in sorted({key[:2] for key in totals}):
        kinds = [f"{key[2]} {done[key]}/{totals[key]}" for key in sorted(totals) if key[:2] == (occasion, call)]
        lines.append(f"{', '.join(filter(None, (occasion, call)))}: {', '.join(kinds)}")
    return lines
