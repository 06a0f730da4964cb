"""Kaggle's API on loopback, as the official client's source and its users describe it."""

import base64
import io
import json
import threading
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

USER, KEY, TOKEN = "ada", "made-up-key-5f1c9e", "KGAT_made-up-token-77b2"
BASIC = base64.b64encode(f"{USER}:{KEY}".encode()).decode()
REFRESH_TOKEN = "made-up-refresh-token-03ad"
SECRETS = (KEY, TOKEN, BASIC, REFRESH_TOKEN)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Refusal(Exception):
    def __init__(self, status, message="", headers=()):
        self.status, self.message, self.headers = status, message, dict(headers)


class StandIn(ThreadingHTTPServer):
    """One competition. Tests set its attributes, and queue faults with `fail`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.slug = "toy"
        self.competition = {
            "title": "A Toy",
            "evaluationMetric": "Roc Auc Score",
            "maxDailySubmissions": 5,
        }
        self.rules_accepted = True
        self.has_team = True  # A newcomer gets one with their first submission.
        self.over = False  # Then the leaderboard's download is the private one.
        self.unlisted = 0  # How many of the newest submissions the list lags behind.
        self.archive = zipped({"train.csv": "id,y\n1,0\n"})
        self.board = []
        self.page_size = 3
        self.size_limit = 10**9
        self.score = lambda content: {"status": "COMPLETE", "publicScore": "0.75"}
        self.submissions, self.blobs, self.calls, self.ranges = [], {}, [], []
        self.faults = defaultdict(list)
        self.hanging, self.released = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()

    def fail(self, call, *faults):
        """Queue a fault for each of the next requests to `call`: an API method, GET or PUT.

        A Refusal is answered; "html" is a web page; "drop" and "hang" never answer; "act, drop"
        and "act, hang" do the work first; "cut" and "stall" send half a download; None is no fault.
        """
        self.faults[call] += faults

    def handle_error(self, request, client_address):
        """Tests kill clients in mid-call."""

    def GetCompetition(self, request):
        return self.competition | {"userHasEntered": self.rules_accepted and self.has_team}

    def DownloadDataFiles(self, request):
        self.require_rules()
        raise Refusal(302, headers={"Location": f"{self.url}/bundle/archive.zip?signature=s"})

    def DownloadLeaderboard(self, request):
        rows = [
            f'{rank},{rank},"Team, {rank}",2026-01-01,{0.123 if self.over else score},1,user'
            for rank, score in enumerate(self.board, 1)
        ]
        header = "\ufeffRank,TeamId,TeamName,LastSubmissionDate,Score,SubmissionCount,Members"
        benchmark = "0,0,sample_submission.csv,2026-01-01,0.5,1,host"
        name = f"{self.slug}-{'private' if self.over else 'public'}leaderboard-2026-01-01.csv"
        return zipped({name: "\n".join([header, *rows, benchmark])})

    def GetLeaderboard(self, request):
        assert request["overridePublic"]
        return self.page([{"score": str(score)} for score in self.board], request)

    def GetSubmissionLimits(self, request):
        today = sum(self.view(each)["status"] != "ERROR" for each in self.submissions)
        if not self.submissions:
            return {}
        left = self.competition["maxDailySubmissions"] - today
        return {"numToday": today, "numTotal": today, "numAllowedNow": left}

    def StartSubmissionUpload(self, request):
        self.require_rules()
        if request["contentLength"] > self.size_limit:
            raise Refusal(400, f"Submission files must be under {self.size_limit} bytes.")
        token = f"{self.calls.count('StartSubmissionUpload')}-{request['fileName']}"
        return {"token": token, "createUrl": f"{self.url}/blobs/{token.partition('-')[0]}"}

    def CreateSubmission(self, request):
        self.require_rules()
        self.has_team = True
        number, _, name = request["blobFileTokens"].partition("-")
        ref = 1000 + len(self.submissions)
        self.submissions.append(
            {
                "ref": ref,
                "fileName": name,
                "description": request["submissionDescription"],
                "content": self.blobs[number],
            }
        )
        return {"ref": ref, "message": "Successfully submitted"}

    def GetSubmission(self, request):
        return self.view(self.submissions[request["ref"] - 1000])

    def ListSubmissions(self, request):
        self.require_rules()
        if not self.has_team:
            raise Refusal(400, "You do not have a Team in this Competition.")
        listed = self.submissions[::-1][self.unlisted :]
        return self.page([self.view(each) for each in listed], request)

    def IntrospectToken(self, request):
        return {"active": True, "username": USER} if request["token"] == TOKEN else {}

    def GenerateAccessToken(self, request):
        if request["refreshToken"] != REFRESH_TOKEN:
            raise Refusal(401, "Invalid refresh token")
        return {"token": TOKEN, "expiresIn": 12 * 3600}

    def require_rules(self):
        if not self.rules_accepted:
            raise Refusal(403, "Permission denied")

    def view(self, submission):
        shown = {name: value for name, value in submission.items() if name != "content"}
        return shown | self.score(submission["content"])

    def page(self, rows, request):
        start = int(request.get("pageToken") or 0)
        end = start + self.page_size
        return {"submissions": rows[start:end], "nextPageToken": str(end) if rows[end:] else ""}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        self.serve(urlsplit(self.path).path.rpartition("/")[2], self.api)

    def do_PUT(self):
        self.serve("PUT", self.blob)

    def do_GET(self):
        self.serve("GET", self.bundle)

    def serve(self, call, work):
        kaggle = self.server
        self.call, self.body = call, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        kaggle.calls.append(call)
        fault = kaggle.faults[call].pop(0) if kaggle.faults[call] else None
        try:
            if isinstance(fault, Refusal):
                raise fault
            if fault == "html":
                reply = 200, b"<html>Sign in to the Wi-Fi</html>", {"Content-Type": "text/html"}
            elif fault not in ("drop", "hang"):
                reply = work()
        except Refusal as refusal:
            body = json.dumps({"code": refusal.status, "message": refusal.message}).encode()
            reply = refusal.status, body, {"Content-Type": "application/json", **refusal.headers}
        if fault not in ("drop", "hang", "act, drop", "act, hang"):
            self.answer(*reply, half=fault in ("cut", "stall"))
        if fault in ("hang", "act, hang", "stall"):
            kaggle.hanging.set()
            kaggle.released.wait()

    def answer(self, status, body, headers, half):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if half else body)

    def api(self):
        request = json.loads(self.body)
        if "CompetitionApiService" in self.path:
            sent = self.headers.get("Authorization")
            if sent not in (f"Basic {BASIC}", f"Bearer {TOKEN}"):
                raise Refusal(401, f"Unauthenticated: {sent}")
            if request.get("competitionName", self.server.slug) != self.server.slug:
                raise Refusal(403, "Permission denied")
        reply = getattr(self.server, self.call)(request)
        if isinstance(reply, bytes):
            return 200, reply, {"Content-Type": "application/zip"}
        return 200, json.dumps(reply).encode(), {"Content-Type": "application/json"}

    def blob(self):
        self.server.blobs[self.path.rpartition("/")[2]] = self.body
        return 200, b"", {}

    def bundle(self):
        archive = self.server.archive
        headers = {"Accept-Ranges": "bytes", "ETag": f'"{hash(archive)}"'}
        if wanted := self.headers.get("Range"):
            start = int(wanted.removeprefix("bytes=").rstrip("-"))
            self.server.ranges.append(start)
            return 206, archive[start:], headers
        return 200, archive, headers
