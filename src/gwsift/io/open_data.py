"""Fetching strain from the Gravitational Wave Open Science Center, and keeping it."""

import hashlib
import json
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import gwosc.api
import h5py
import requests
from gwosc import datasets, locate, utils
from gwosc.api import v2
from platformdirs import user_cache_path
from requests.adapters import HTTPAdapter
from tenacity import RetryError
from urllib3 import Retry

from gwsift.errors import GwsiftError
from gwsift.io.output import staged
from gwsift.io.times import Time, to_gps
from gwsift.limits import MAX_FETCH_DURATION

# Seconds needed on each side of an event. GWOSC's 32 s files hold at least 15.
_NEEDED = 14
# Seconds used on each side of an event, where the file is longer.
_AROUND = 64
_SAMPLE_RATES = (4096, 16384)
# Seconds of silence after which a download has failed.
_TIMEOUT = 60
# A busy server is asked again after the time that it names, or else after 0, 1, 2 and 4 s.
RETRY = Retry(
    connect=0,
    read=False,
    status=4,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.5,
    retry_after_max=60,
    raise_on_status=False,
)
_EVENT_NAME = re.compile(r"((GW|LVT|S)?\d{6}(_\d{6}|[a-z]+)?|blind_injection)(-v\d+)?", re.I)


class Fetched(NamedTuple):
    """Downloaded files, the GPS span to use, and the time of the catalog event if one was named."""

    paths: list[Path]
    span: tuple[float, float]
    event_time: float | None


def cache_folder() -> Path:
    """Where downloads are kept."""
    return Path(os.environ.get("GWSIFT_CACHE") or user_cache_path("gwsift"))


def fetch(
    event: Time | None,
    detectors: list[str],
    span: tuple[float, float],
    sample_rate: float | None,
    progress: Callable[[str, float, float], None],
) -> Fetched:
    """Download the files that cover a GPS span. An ``event`` or time supplies the missing ends."""
    rate = sample_rate or _SAMPLE_RATES[0]
    if rate not in _SAMPLE_RATES:
        raise GwsiftError(f"open data are sampled at 4096 or 16384 Hz, not at {rate:g} Hz")
    needed, event_time, optional, release = span, None, not detectors, None
    if event is not None:
        if found := _EVENT_NAME.fullmatch(str(event).strip()):
            name = re.sub("^(gw|lvt)", lambda m: m[0].upper(), found[1]) + (found[4] or "").lower()
            event_time, observers = _event(name)
            release = name if found[4] else None
            time, detectors = event_time, detectors or observers
        elif not detectors:
            raise GwsiftError(f"{event!r} is not an event's name; with a time, give --detector")
        else:
            time = to_gps(event)
        needed, span = _fill(span, time, _NEEDED), _fill(span, time, _AROUND)
    if not 0 < needed[1] - needed[0] <= MAX_FETCH_DURATION:
        raise GwsiftError(
            f"cannot fetch GPS {needed[0]} to {needed[1]}: "
            f"the span must last between 0 and {MAX_FETCH_DURATION} s"
        )
    start, end = math.floor(needed[0]), math.ceil(needed[1])

    def ask(**server: Any) -> dict[str, list[str]]:
        urls = {one: _urls(one, (start, end), int(rate), release, server) for one in detectors}
        missing = [detector for detector in detectors if not urls[detector]]
        # An event's detectors may include one, such as GEO600, whose strain was not released.
        if missing == detectors or (missing and not optional):
            where = f" in {release} at {rate:g} Hz" if release else ""
            raise GwsiftError(
                f"GWOSC has no {', '.join(missing)} data for GPS {start} to {end}{where}"
            )
        return urls

    urls = _remembered(ask, detectors, optional, start, end, int(rate), *filter(None, [release]))
    paths = [_download(url, progress) for listed in urls.values() for url in listed]
    return Fetched(paths, span, event_time)


def _fill(span: tuple[float, float], time: float, margin: int) -> tuple[float, float]:
    start, end = span
    return (
        start if math.isfinite(start) else math.floor(time) - margin,
        end if math.isfinite(end) else math.floor(time) + margin,
    )


def _event(name: str) -> tuple[float, list[str]]:
    """An event's GPS time and detectors."""

    def ask(**server: Any) -> tuple[float, list[str]]:
        try:
            event = v2.fetch_event_version(name, **server)
        except requests.HTTPError as error:
            if error.response is not None and error.response.status_code == 404:
                raise GwsiftError(f"GWOSC knows no event {name!r}") from None
            raise
        return event["gps"], sorted(event["detectors"])

    return _remembered(ask, name)


def _urls(
    detector: str, span: tuple[int, int], rate: int, release: str | None, server: dict[str, Any]
) -> list[str]:
    """The least that covers a span, or else all that there is of it."""
    wish = {"sample_rate": rate, **server}
    if release:
        files = v2.fetch_event_strain_data(release, detector, **wish)
        urls = [file["download_url"] for file in files]
    else:
        try:
            urls = locate.get_urls(detector, *span, **wish)
        except requests.RequestException:
            raise
        except ValueError:  # The span starts or ends in a gap.
            runs = datasets.find_datasets(detector, "run", span, **server)
            urls = [
                url for run in runs for url in locate.get_run_urls(run, detector, *span, **wish)
            ]
    # An event has both a short file and a long one, and a run may be listed under several names.
    by_length: dict[int, dict[int, str]] = {}
    for url in (url for url in urls if utils.url_overlaps_segment(url, span)):
        start, end = utils.url_segment(url)
        by_length.setdefault(end - start, {}).setdefault(start, url)
    sets = [list(by_length[length].values()) for length in sorted(by_length)] or [[]]
    return next((alike for alike in sets if utils.full_coverage(alike, span)), sets[-1])


def _remembered(ask: Callable[..., Any], *question: Any) -> Any:
    """GWOSC's answer, kept so that the same command later works offline."""
    host = gwosc.api.DEFAULT_URL
    path = cache_folder() / "answers" / f"{_digest(repr((host, question)))}.json"
    if not path.exists():
        with _session(host) as session:
            answer = ask(host=host, session=session)
        with staged(path.parent, overwrite=True) as stage:
            (stage / path.name).write_text(json.dumps(answer))
    return json.loads(path.read_text())


def _download(url: str, progress: Callable[[str, float, float], None]) -> Path:
    # Releases reuse file names, so each address has a folder.
    path = cache_folder() / _digest(url) / Path(url).name
    if _is_whole(path):
        return path
    with (
        _session(url) as session,
        session.get(url, stream=True, timeout=_TIMEOUT) as response,
        staged(path.parent, overwrite=True) as stage,
    ):
        total = int(response.headers.get("Content-Length", 0))
        with (stage / path.name).open("wb") as file:
            for block in response.iter_content(2**20):
                file.write(block)
                progress(f"Downloading {path.name}", file.tell(), total or 2 * file.tell())
        if not _is_whole(stage / path.name):
            raise GwsiftError(f"{url} gave a web page or a broken file, not strain; try again")
    progress(f"Downloading {path.name}", 1, 1)
    return path


def _is_whole(path: Path) -> bool:
    """Whether it is an HDF5 file, and as long as it says."""
    with suppress(OSError), h5py.File(path):
        return True
    return False


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@contextmanager
def _session(url: str) -> Iterator[requests.Session]:
    """A connection that waits for a busy server, and whose failures take one line."""
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=RETRY))
            session.hooks["response"].append(lambda response, **_: response.raise_for_status())
            yield session
    except (requests.ConnectionError, requests.Timeout, RetryError) as error:
        raise GwsiftError(
            f"cannot reach {url}; are you offline? Download the files elsewhere and name them"
        ) from error
    except requests.JSONDecodeError as error:
        raise GwsiftError(f"{url} gave a web page in place of its answer; try again") from error
    except requests.RequestException as error:
        raise GwsiftError(f"fetching from {url} failed: {error}") from error
