"""A Messages API on loopback that answers from a script, and logs each request with its usage."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.real_client.metering import PromptCache, block_size, blocks_of
from tests.real_client.script import say

_SUMMARY = (
    "<summary>The user asked for a review. Several modules were read, and none needs a change.</summary>"
)
_DELTAS = {"text": "text_delta", "thinking": "thinking_delta"}


class MockApi(ThreadingHTTPServer):
    def __init__(self, scenario, log_path):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pause = scenario.pause
        self._main = iter(scenario.replies)
        self._subagents = {prompt: iter(replies) for prompt, replies in scenario.subagents.items()}
        self._cache, self._log_path, self._lock, self._served = PromptCache(), log_path, threading.Lock(), 0

    def answer(self, body):
        with self._lock:
            self._served += 1
            thread, reply = self._next_reply(body)
            content = [
                {**block, "id": f"toolu_{self._served:04}_{n}"} if block["type"] == "tool_use" else block
                for n, block in enumerate(reply)
            ]
            message = {
                "id": f"msg_{self._served:04}",
                "type": "message",
                "role": "assistant",
                "model": body["model"],
                "content": content,
                "stop_reason": "tool_use" if content[-1]["type"] == "tool_use" else "end_turn",
                "usage": {**self._cache.charge(body), "output_tokens": sum(map(block_size, content))},
            }
            with self._log_path.open("a") as log:
                print(json.dumps({"thread": thread, "body": body, "answer": message}), file=log)
            return message

    def _next_reply(self, body):
        opening = json.dumps(body["messages"][0])
        ending = " ".join(b.get("text", "") for m in body["messages"][-2:] for b in blocks_of(m["content"]))
        if "a <summary> block" in ending:
            return "compaction", [say(_SUMMARY)]
        if not body.get("tools") or "[SUGGESTION MODE" in ending:
            return "aside", [say('{"title": "Review the parcel service"}')]
        thread = next((prompt for prompt in self._subagents if prompt in opening), "main")
        return thread, next(self._subagents.get(thread, self._main), [say("Nothing is left to do.")])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count_tokens" in self.path:
            usage = PromptCache().charge(body)
            total = usage["input_tokens"] + usage["cache_creation_input_tokens"]
            return self._send("application/json", json.dumps({"input_tokens": total}))
        time.sleep(self.server.pause)
        message = self.server.answer(body)
        if not body.get("stream"):
            return self._send("application/json", json.dumps(message))
        events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
        return self._send("text/event-stream", "".join(events))

    def _send(self, content_type, text):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


def _events(message):
    usage = message["usage"]
    opening = {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        kind = block["type"]
        if kind == "tool_use":
            empty = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            empty, deltas = {"type": kind, kind: ""}, [{"type": _DELTAS[kind], kind: block[kind]}]
        if kind == "thinking":
            deltas.append({"type": "signature_delta", "signature": "c2lnbmVk"})
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"]},
        "usage": {"output_tokens": usage["output_tokens"]},
    }
    yield {"type": "message_stop"}
