"""Debugs mirror.cu through debugpy's client of the Debug Adapter Protocol.

Every response and event is also checked against the protocol's schema, which debugpy carries.
"""

import base64
import json
import queue
import struct
import subprocess
import sys
from pathlib import Path
from typing import Any

import debugpy
from debugpy.common import messaging

SCHEMA = next(Path(debugpy.__file__).parent.rglob("debugProtocol.json"))
DEFINITIONS = json.loads(SCHEMA.read_text())["definitions"]
TYPES = {"object": dict, "array": list, "string": str, "integer": int, "boolean": bool}
SOURCE = str(Path("mirror.cu").resolve())


def conform(value: Any, schema: dict[str, Any]) -> None:
    if "$ref" in schema:
        conform(value, DEFINITIONS[schema["$ref"].split("/")[-1]])
    for part in schema.get("allOf", []):
        conform(value, part)
    kind = TYPES.get(str(schema.get("type")))
    assert kind in (None, type(value)), (value, schema)
    assert value in schema.get("enum", [value]), (value, schema)
    assert all(name in value for name in schema.get("required", [])), (value, schema)
    for name, part in schema.get("properties", {}).items():
        if name in value:
            conform(value[name], part)
    for item in value if "items" in schema else []:
        conform(item, schema["items"])


def check(message: Any, name: str, kind: str) -> Any:
    plain = json.loads(json.dumps(message.json))
    conform(plain, DEFINITIONS[name[0].upper() + name[1:] + kind])
    return plain["body"]


class Session:
    def __init__(self, **launch: Any) -> None:
        command = [sys.argv[1], "debug", "--dap", "--gpu", "mini", "--engine", sys.argv[2]]
        self.adapter = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.events: queue.Queue[Any] = queue.Queue()
        self.passed: list[tuple[str, Any]] = []
        self.thread = self.frame = 0
        library: Any = messaging
        handlers = library.MessageHandlers(event=self.events.put)
        stream = library.JsonIOStream.from_process(self.adapter)
        self.channel = library.JsonMessageChannel(stream, handlers)
        self.channel.start()
        assert self.ask("initialize", adapterID="tesla")["supportsStepBack"]
        self.wait("initialized")
        self.ask("launch", **launch)

    def ask(self, command: str, **arguments: Any) -> Any:
        request = self.channel.send_request(command, arguments)
        request.wait_for_response()
        return check(request.response, command, "Response")

    def wait(self, wanted: str) -> Any:
        while True:
            event = self.events.get(timeout=600)
            body = check(event, event.event, "Event")
            if event.event == wanted:
                return body
            assert event.event not in ("stopped", "terminated"), (body, self.passed)
            self.passed.append((event.event, body))

    def go(self, command: str, reason: str = "step", **more: Any) -> list[tuple[str, int]]:
        """Makes a request that ends in a stop, and gives the function and line of each call."""
        self.ask(command, threadId=self.thread, **more)
        stop = self.wait("stopped")
        assert stop["reason"] == reason, stop
        self.thread = stop["threadId"]
        assert self.thread in [it["id"] for it in self.ask("threads")["threads"]]
        frames = self.ask("stackTrace", threadId=self.thread)["stackFrames"]
        self.frame = frames[0]["id"]
        return [(it["name"], it["line"]) for it in frames]

    def children(self, parent: Any, **more: Any) -> dict[str, Any]:
        found = self.ask("variables", variablesReference=parent["variablesReference"], **more)
        return {it["name"]: it for it in found["variables"]}

    def scope(self, name: str) -> dict[str, Any]:
        scopes = self.ask("scopes", frameId=self.frame)["scopes"]
        return self.children(next(it for it in scopes if it["name"] == name))

    def evaluate(self, expression: str, context: str = "watch") -> Any:
        return self.ask("evaluate", expression=expression, frameId=self.frame, context=context)

    def words(self, expression: str, count: int) -> tuple[int, ...]:
        reference = self.evaluate(expression)["memoryReference"]
        read = self.ask("readMemory", memoryReference=reference, count=4 * count)
        return struct.unpack(f"<{count}i", base64.b64decode(read["data"]))

    def state(self) -> list[Any]:
        scopes = [self.scope(name) for name in ("Locals", "Registers", "Divergence")]
        values = [{name: it["value"] for name, it in scope.items()} for scope in scopes]
        return [values, self.words("out", 128), self.words("tile", 64)]

    def end(self) -> None:
        self.ask("disconnect")
        assert self.adapter.wait() == 0


def forwards_and_backwards() -> None:
    it = Session(program=SOURCE, args=["spin"], options=["--watchdog", "0"])
    wanted = [{"line": 9, "condition": "blockIdx.x == 1 && t == 34"}, {"line": 3, "condition": "("}]
    good, bad = it.ask("setBreakpoints", source={"path": SOURCE}, breakpoints=wanted)["breakpoints"]
    assert "id" in good and "id" not in bad and not bad["verified"]
    it.ask("setFunctionBreakpoints", breakpoints=[{"name": "spin"}])
    assert it.go("configurationDone", "breakpoint") == [("mirror", 9)]
    (placed,) = [body["breakpoint"] for event, body in it.passed if event == "breakpoint"]
    assert (placed["id"], placed["verified"], placed["source"]["path"]) == (
        good["id"],
        True,
        SOURCE,
    )
    variables = it.scope("Locals")
    assert (variables["t"]["value"], variables["n"]["value"]) == ("34", "1000")
    assert it.scope("Thread")["blockIdx"]["value"] == "(1,0,0)"
    before = it.state()

    assert it.go("next") == [("mirror", 10)]
    assert it.go("stepIn") == [("twice", 3), ("mirror", 10)]
    assert it.go("next") == [("twice", 4), ("mirror", 10)]
    assert it.evaluate("doubled + 1")["result"] == "69"
    assert it.go("stepOut") == [("mirror", 10)]
    assert it.go("next") == [("mirror", 13)]
    assert it.go("next") == [("mirror", 14)]
    assert it.words("tile", 64) == tuple(-t if t % 2 else 2 * t for t in range(64))
    some = it.children(it.scope("Locals")["tile"], start=33, count=2)
    assert {name: part["value"] for name, part in some.items()} == {"[33]": "-33", "[34]": "68"}
    assert "wait" not in it.evaluate("info divergence", "repl")["result"]
    it.go("next")
    assert it.words("out", 128)[98] == 971

    assert it.go("stepBack") == [("mirror", 14)]
    assert it.words("out", 128)[98] == 0
    assert it.go("stepBack") == [("mirror", 13)]
    assert it.go("reverseContinue", "breakpoint") == [("mirror", 9)]
    assert it.state() == before

    it.ask("setBreakpoints", source={"path": SOURCE}, breakpoints=[])
    assert it.go("continue", "breakpoint") == [("spin", 17)]
    printed = [body["output"] for _, body in it.passed if body.get("category") == "stdout"]
    assert "".join(printed) == "größe 937 1000\n"
    it.ask("setFunctionBreakpoints", breakpoints=[])
    it.ask("continue", threadId=it.thread)
    it.ask("threads")
    assert it.go("pause", "pause") == [("spin", 17)]
    it.end()


def a_fault_and_the_end() -> None:
    Path("k.s").write_text(".kernel k\ns2r r0, tid.x\nshl r0, r0, 2\nld.global r0, [r0]\nexit\n")
    it = Session(program="k.s", stopOnEntry=True)
    assert it.go("configurationDone") == [("k", 2)]
    assert it.go("continue", "exception") == [("k", 4)]
    assert it.go("stepBack", granularity="instruction") == [("k", 3)]
    it.evaluate("cuda thread 5", "repl")
    it.wait("stopped")
    assert it.go("next", "exception") == [("k", 4)]
    it.ask("continue", threadId=it.thread)
    assert it.wait("exited")["exitCode"] == 1
    assert any(body.get("category") == "stderr" for _, body in it.passed)
    it.wait("terminated")
    it.end()


forwards_and_backwards()
a_fault_and_the_end()
print("both sessions ended")
