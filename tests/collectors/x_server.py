"""A loopback server that answers as X's API v2 is documented to, with its bounds, pages and refusals."""

import json
import queue
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "AAAA-secret-bearer-token"
HANG_UP = "hang up"
_OPTIONAL = {"author_id", "created_at", "note_tweet", "referenced_tweets", "in_reply_to_user_id", "entities"}


def id_at(time, sequence=0):
    return ((int(time.timestamp() * 1000) - 1288834974657) << 22) + sequence


def refusal(message):
    return 400, {"errors": [{"message": message}], "title": "Invalid Request"}


class XServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, clock):
        super().__init__(("127.0.0.1", 0), Handler)
        self.clock, self.url = clock, f"http://127.0.0.1:{self.server_port}"
        self.posts, self.users, self.rules, self.deleted = [], {}, [], {}
        self.job_status = "complete"
        self.requests, self.served, self.uploaded, self.upload_headers = [], [], [], None
        self.forbidden, self.stream, self.connections = set(), None, 0
        self.script = {}
        """What happens in place of the nth search: a reply, HANG_UP, or a function that is called first."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, address):
        """Clients are killed on purpose."""

    def post(self, text, time=None, author="7", streamed=True, **fields):
        time = time or self.clock()
        post = {"id": str(id_at(time, len(self.posts))), "text": text, "author_id": author} | fields
        post["created_at"] = time.strftime("%Y-%m-%dT%H:%M:%S.000Z")
        post["edit_history_tweet_ids"] = [*fields.get("edit_history_tweet_ids", ()), post["id"]]
        self.posts.append(post)
        if streamed and self.stream and (rules := [rule for rule in self.rules if matches(rule["value"], post)]):
            matching = [{"id": rule["id"], "tag": rule["tag"]} for rule in rules]
            self.stream.put(json.dumps({"data": post, "matching_rules": matching}))
        return post["id"]

    @property
    def searches(self):
        return [(time, query) for time, path, query in self.requests if path.endswith("recent")]

    def search(self, query):
        reach = self.clock() - timedelta(days=7)
        low, high = id_at(reach), id_at(self.clock() + timedelta(seconds=1))
        if query.keys() & {"since_id", "until_id"} and query.keys() & {"start_time", "end_time"}:
            return refusal("Invalid use of 'since_id' or 'until_id' in conjunction with 'start_time' or 'end_time'.")
        if not 10 <= int(query.get("max_results", 10)) <= 100 or query["query"].count("(") != query["query"].count(")"):
            return refusal("There were errors processing your request")
        bounds = {name: int(query[name]) for name in query.keys() & {"since_id", "until_id"}}
        bounds |= {
            name: id_at(datetime.fromisoformat(query[name])) for name in query.keys() & {"start_time", "end_time"}
        }
        if any(bound < low for bound in bounds.values()):
            return refusal("A bound must be within the last 7 days")
        low = max(low, bounds.get("since_id", 0) + 1, bounds.get("start_time", 0))
        high = min(bounds.get("until_id", high), bounds.get("end_time", high), int(query.get("next_token", high)))
        found = [post for post in self.posts if low <= int(post["id"]) < high and matches(query["query"], post)]
        page = sorted(found, key=lambda post: -int(post["id"]))[: int(query.get("max_results", 10))]
        self.served += [post["id"] for post in page]
        hidden = _OPTIONAL - set(query.get("tweet.fields", "").split(","))

        def shown(posts):
            return [{name: value for name, value in post.items() if name not in hidden} for post in posts]

        reply = {"meta": {"result_count": len(page)}} | ({"data": shown(page)} if page else {})
        if len(found) > len(page):
            reply["meta"]["next_token"] = page[-1]["id"]
        referred = {reference["id"] for post in page for reference in post.get("referenced_tweets", ())}
        if referred and "referenced_tweets.id" in query.get("expansions", ""):
            reply["includes"] = {"tweets": shown(post for post in self.posts if post["id"] in referred)}
            if missing := referred - {post["id"] for post in self.posts}:
                reply["errors"] = [{"title": "Not Found Error", "resource_id": number} for number in missing]
        return 200, reply

    def change_rules(self, body):
        self.rules = [rule for rule in self.rules if rule["id"] not in body.get("delete", {}).get("ids", ())]
        taken = {rule["value"] for rule in self.rules}
        new = [rule for rule in body.get("add", ()) if rule["value"] not in taken]
        added = [rule | {"id": f"{len(self.requests)}{place}"} for place, rule in enumerate(new)]
        self.rules += added
        return 201, {"data": added} if added else {"meta": {}}

    def reply(self, method, path, query, body):
        if path.endswith("recent"):
            scripted = self.script.pop(len(self.searches), None)
            return (scripted() if callable(scripted) else scripted) or self.search(query)
        if path.endswith("rules"):
            return self.change_rules(json.loads(body)) if method == "POST" else (200, {"data": self.rules})
        if path.startswith("/2/users"):
            asked = query["ids"].split(",") if "ids" in query else [path.rpartition("/")[2]]
            found = [{"id": key} | user for key, user in self.users.items() if {key, user["username"]} & set(asked)]
            return 200, {"data": found if "ids" in query else found[0]} if found else {
                "errors": [{"title": "Not Found"}]
            }
        job = {"id": "1", "status": self.job_status, "upload_url": f"{self.url}/up", "download_url": f"{self.url}/down"}
        return 200, {"data": job}


def matches(query, post):
    return post["author_id"] == query[5:] if query.startswith("from:") else query in post["text"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def answer(self):
        server, url = self.server, urlsplit(self.path)
        query, body = dict(parse_qsl(url.query)), self.rfile.read(int(self.headers.get("content-length", 0)))
        server.requests.append((server.clock(), url.path, query))
        if url.path == "/up":
            server.uploaded, server.upload_headers = body.decode().split(), self.headers
            self.send(200, "")
        elif url.path == "/down":
            events = ({"id": post, "action": "delete", "reason": why} for post, why in server.deleted.items())
            self.send(200, "\n".join(json.dumps(event) for event in events if event["id"] in server.uploaded))
        elif self.headers["authorization"] != f"Bearer {TOKEN}":
            self.send(401, {"title": "Unauthorized", "detail": self.headers["authorization"]})
        elif any(part in url.path for part in server.forbidden):
            self.send(403, {"title": "Client Forbidden", "detail": f"Not enrolled: {TOKEN}"})
        elif url.path.endswith("stream"):
            self.send_stream()
        elif (reply := server.reply(self.command, url.path, query, body)) == HANG_UP:
            self.close_connection = True
        else:
            self.send(*reply)

    do_GET = do_POST = do_PUT = answer  # noqa: N815

    def send(self, status, body, headers=()):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response_only(status)
        date = self.date_time_string(self.server.clock().timestamp())
        for name, value in {"date": date, "content-length": len(content), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def send_stream(self):
        lines = self.server.stream = queue.Queue()
        self.server.connections += 1
        self.send_response(200)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        while (line := lines.get()) != HANG_UP:
            self.wfile.write(f"{len(line.encode()) + 2:x}\r\n{line}\r\n\r\n".encode())
        self.close_connection = True
