"""Fetching, against a server on loopback that answers as version 2 of GWOSC's API does."""

import json
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from typer.testing import CliRunner

import gwsift
from gwsift import GwsiftError
from gwsift.cli.app import app
from gwsift.io import open_data
from gwsift.io.formats import FORMATS
from gwsift.io.piece import Extras
from gwsift.io.reading import survey
from gwsift.strain.series import Strain

RATE, START, EVENT = 4096, 1187008768, 1187008882.4
SAMPLES = np.random.default_rng(3).normal(0, 1e-21, 256 * RATE)
BULK, SHORT = [(START, 128), (START + 128, 128)], [(1187008867, 32), (START, 256)]
VERSION = {
    "name": "GW170817",
    "shortName": "GW170817-v3",
    "version": 3,
    "gps": EVENT,
    "run": "O2",
    "catalog": "GWTC-1-confident",
    "detectors": ["G1", "H1", "L1"],
}
RUN = {"name": "O2", "gps_start": START, "gps_end": START + 256, "detectors": ["H1", "L1"]}


class Gwosc(BaseHTTPRequestHandler):
    def do_GET(self):
        path, query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
        self.server.asked.append(path)
        if self.server.refusals.get(kind := "strain" if path.endswith(".hdf5") else "answer"):
            status = self.server.refusals[kind].pop()
            self.send_response(status)
            self.end_headers()
            return self.wfile.write(b"<html>Sign in to this network</html>")
        body = self.strain(path) if path.endswith(".hdf5") else self.answer(path, query)
        if body is None:
            return self.send_error(404)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body[:1000] if self.server.cuts and ".hdf5" in path else body)

    def answer(self, path, query):
        def files(spans, key):
            ifo = query["detector"]
            name = f"{self.server.url}/{ifo[0]}-{ifo}_GWOSC_4KHZ_R1-{{}}-{{}}.hdf5"
            listed = [{key: name.format(*s), "gps_start": s[0], "duration": s[1]} for s in spans]
            return listed if ifo in RUN["detectors"] else []

        match path.removeprefix("/api/v2/").split("/"):
            case ["event-versions", "GW170817"] | ["event-versions", "GW170817-v3"]:
                return VERSION
            case ["event-versions", "GW170817-v1" | "GW170817-v2" as name]:
                return VERSION | {"shortName": name, "version": int(name[-1])}
            case ["event-versions", "GW170817-v1", "strain-files"]:
                results = files([(1187008866, 34)], "download_url")
            case ["event-versions", "GW170817-v2", "strain-files"]:
                results = []
            case ["event-versions"]:
                near = float(query["min-gps-time"]) <= EVENT <= float(query["max-gps-time"])
                results = [VERSION] if near else []
            case ["event-versions", "GW170817-v3", "strain-files"]:
                results = files(SHORT, "download_url")
            case ["runs"]:
                results = [RUN]
            case ["runs", "O2", "strain-files"]:
                start, stop = int(query["start"]), int(query["stop"])
                results = files([s for s in BULK if s[0] < stop and start < sum(s)], "hdf5_url")
            case _:
                return None
        return {"results": results, "next": None, "num_pages": 1}

    def strain(self, path):
        start, duration = map(int, path.removesuffix(".hdf5").split("-")[2:])
        samples = SAMPLES[(start - START) * RATE :][: duration * RATE]
        file = self.server.folder / "served.hdf5"
        FORMATS["gwosc"].write(file, Strain(samples, RATE, start, f"{path[3:5]}:Strain"), Extras())
        return file.read_bytes()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Gwosc) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.asked, server.folder, server.cuts = [], tmp_path, False
        server.refusals = {}
        monkeypatch.setattr(open_data.RETRY, "backoff_factor", 0)
        monkeypatch.setattr("gwosc.api.DEFAULT_URL", server.url)
        monkeypatch.setattr("gwosc.api.v2.JSON_CACHE", {})
        monkeypatch.setenv("GWSIFT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def hang_up(server, monkeypatch):
    """Keep the port, but close each connection unanswered."""
    monkeypatch.setattr(Gwosc, "do_GET", lambda self: server.asked.append(self.path))
    monkeypatch.setattr("gwosc.api.v2.JSON_CACHE", {})
    server.asked.clear()


def test_an_event_gives_the_short_file_of_each_detector_that_has_one():
    shown = []
    found = survey(event="gw170817", progress=lambda *state: shown.append(state))
    assert found.event_time == EVENT
    assert [(p.name, p.t0, p.size) for p in found.pieces] == [
        (f"{detector}:Strain", 1187008867, 32 * RATE) for detector in ("H1", "L1")
    ]
    assert any(task.startswith("Downloading L-L1") and 0 < n < total for task, n, total in shown)


def test_the_command_protects_the_event_that_it_fetches(tmp_path):
    command = ["clean", "--event", "GW170817", "--detector", "L1", "--no-report", "-o", tmp_path]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    record = json.loads((tmp_path / "L-L1_GWSIFT_RECORD-1187008867-32.json").read_text())
    assert record["job"]["settings"]["signals"] == [EVENT]


def test_a_detector_and_a_span_or_a_time(server):
    strain = gwsift.read(detector="L1", start=START + 120, end=START + 140)["L1"].load()
    np.testing.assert_array_equal(strain.samples, SAMPLES[120 * RATE : 140 * RATE])
    assert sum(path.endswith(".hdf5") for path in server.asked) == 2
    found = survey(detector="L1", event=START + 200.5)
    assert (found.pieces[0].t0, found.event_time) == (START + 136, None)
    assert sum(path.endswith(".hdf5") for path in server.asked) == 2


def test_what_was_fetched_once_works_offline(server, monkeypatch):
    first = gwsift.read(event="GW170817")
    hang_up(server, monkeypatch)
    assert gwsift.read(event="GW170817") == first
    assert not server.asked
    with pytest.raises(GwsiftError, match=r"cannot reach http://127\.0\.0\.1.*offline"):
        gwsift.read(event="GW150914")


def test_a_broken_download_is_not_kept(server, tmp_path):
    server.cuts = True
    with pytest.raises(GwsiftError, match="failed"):
        gwsift.read(event="GW170817", detector="L1")
    assert not list((tmp_path / "cache").rglob("*.hdf5"))
    server.cuts = False
    assert gwsift.read(event="GW170817", detector="L1")["L1"].size == 32 * RATE


@pytest.mark.parametrize("kind", ["answer", "strain"])
def test_a_web_page_is_never_kept(server, tmp_path, kind):
    server.refusals[kind] = [200]
    with pytest.raises(GwsiftError, match="gave a web page"):
        gwsift.read(event="GW170817", detector="L1")
    assert not list((tmp_path / "cache").rglob("*.hdf5"))
    assert gwsift.read(event="GW170817", detector="L1")["L1"].size == 32 * RATE


def test_a_damaged_download_is_fetched_again():
    (path,) = gwsift.read(event="GW170817", detector="L1")["L1"].paths
    path.write_bytes(path.read_bytes()[:-8])
    assert gwsift.read(event="GW170817", detector="L1")["L1"].load().size == 32 * RATE


@pytest.mark.parametrize("kind", ["answer", "strain"])
@pytest.mark.parametrize("status", [HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE])
def test_a_busy_server_is_asked_again_and_then_named(server, kind, status):
    server.refusals[kind] = [status] * 9
    with pytest.raises(GwsiftError, match=f"failed: {status.value} .*{status.phrase}"):
        gwsift.read(event="GW170817", detector="L1")
    assert gwsift.read(event="GW170817", detector="L1")["L1"].size == 32 * RATE
    assert not server.refusals[kind]


def test_a_version_gives_its_own_strain():
    assert gwsift.read(event="GW170817", detector="L1")["L1"].size == 32 * RATE
    assert gwsift.read(event="gw170817-V1", detector="L1")["L1"].size == 34 * RATE


@pytest.mark.parametrize(("start", "end"), [(200, 300), (-50, 20), (-50, 300)])
def test_a_span_that_reaches_into_a_gap_gives_what_there_is(start, end):
    strain = gwsift.read(detector="L1", start=START + start, end=START + end)["L1"].load()
    np.testing.assert_array_equal(strain.samples, SAMPLES[max(start, 0) * RATE : end * RATE])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"event": "GW990101"}, "knows no event 'GW990101'"),
        ({"event": "GW170817-v2"}, "no G1, H1, L1 data .* in GW170817-v2"),
        ({"event": "GW170817-v9"}, "knows no event 'GW170817-v9'"),
        ({"event": "../runs"}, "not an event's name"),
        ({"event": "GW170817", "detector": "K1"}, "no K1 data"),
        ({"event": "GW170817", "sample_rate": 2048}, "not at 2048 Hz"),
        ({"detector": "L1", "start": 1e9, "end": 1e9 + 32}, "no L1 data for GPS 1000000000"),
        ({"detector": "L1", "start": 1e9, "end": 2e9}, "between 0 and"),
        ({"detector": "L1"}, "give files of strain"),
    ],
)
def test_what_cannot_be_fetched_is_explained(options, message):
    with pytest.raises(GwsiftError, match=message):
        gwsift.read(**options)
