"""Version 49 of the Firefox Profiler's processed format, after its type definitions.

A shape is a type, a set of values, a list of one shape, a dict of shapes whose optional keys end
with "?", or a tuple of alternatives. A string names the table that an index points into.
"""

from typing import Any, Dict

NUMBER = (int, float)
NONE, UNSET = {None}, {-1}
COLOURS = {"transparent", "purple", "green", "orange", "yellow", "lightblue", "blue", "brown",
           "magenta", "red", "lightred", "darkgrey", "grey"}
STRING, CATEGORY = "stringArray", "categories"


def table(**columns: Any) -> Dict[str, Any]:
    return {"length": int, **{name: [shape] for name, shape in columns.items()}}


META = {
    "interval": NUMBER, "startTime": NUMBER, "processType": int, "product": str,
    "stackwalk": {0, 1}, "version": int, "preprocessedProfileVersion": {49}, "debug?": bool,
    "oscpu?": str, "importedFrom?": str, "symbolicated?": bool, "usesOnlyOneStackType?": bool,
    "doesNotUseFrameImplementation?": bool, "sourceCodeIsNotOnSearchfox?": bool,
    "extensions?": table(baseURL=str, id=str, name=str),
    "sampleUnits?": {"time": {"ms"}, "eventDelay": {"ms"},
                     "threadCPUDelta": {"ns", "µs", "variable CPU cycles"}},
    "categories": [{"name": str, "color": COLOURS, "subcategories": [str]}],
    "markerSchema": [{
        "name": str, "tooltipLabel?": str, "tableLabel?": str, "chartLabel?": str,
        "display": [{"marker-chart", "marker-table", "timeline-overview"}],
        "data": [{"key": str, "label?": str, "searchable?": bool,
                  "format": {"string", "unique-string", "bytes", "integer"}}]}],
}
LIB = {"arch": str, "name": str, "path": str, "debugName": str, "debugPath": str,
       "breakpadId": str, "codeId": (str, NONE)}
THREAD = {
    "processType": str, "processStartupTime": NUMBER, "processShutdownTime": (NUMBER, NONE),
    "registerTime": NUMBER, "unregisterTime": (NUMBER, NONE), "pausedRanges": [dict],
    "showMarkersInTimeline?": bool, "name": str, "isMainThread": bool, "processName?": str,
    "pid": str, "tid": (int, str), "stringArray": [str],
    "samples": {**table(stack=("stackTable", NONE), time=NUMBER, weight=NUMBER),
                "weightType": {"samples", "tracing-ms", "bytes"},
                "threadCPUDelta?": [(NUMBER, NONE)]},
    "markers": table(data=(dict, NONE), name=STRING, startTime=(NUMBER, NONE),
                     endTime=(NUMBER, NONE), phase={0, 1, 2, 3}, category=CATEGORY),
    "stackTable": table(frame="frameTable", category=CATEGORY, subcategory={0},
                        prefix=("stackTable", NONE)),
    "frameTable": table(address=int, inlineDepth=int, category=(CATEGORY, NONE),
                        subcategory={0, None}, func="funcTable",
                        nativeSymbol=("nativeSymbols", NONE), innerWindowID=(int, NONE),
                        implementation=(STRING, NONE), line=(int, NONE), column=(int, NONE)),
    "funcTable": table(name=STRING, isJS=bool, relevantForJS=bool,
                       resource=("resourceTable", UNSET), fileName=(STRING, NONE),
                       lineNumber=(int, NONE), columnNumber=(int, NONE)),
    "resourceTable": table(lib=("libs", NONE), name=STRING, host=(STRING, NONE), type={*range(6)}),
    "nativeSymbols": table(libIndex="libs", address=int, name=STRING, functionSize=(int, NONE)),
}
PROFILE = {"meta": META, "libs": [LIB], "threads": [dict], "pages?": [dict], "counters?": [dict],
           "profilerOverhead?": [dict]}


def fits(value: Any, shape: Any, sizes: Dict[str, int]) -> bool:
    if isinstance(shape, tuple):
        return any(fits(value, choice, sizes) for choice in shape)
    if isinstance(shape, str):
        return type(value) is int and 0 <= value < sizes[shape]
    return value in shape if isinstance(shape, set) else type(value) is shape


def check(value: Any, shape: Any, sizes: Dict[str, int], where: str) -> None:
    if isinstance(shape, list):
        assert isinstance(value, list), where
        for item in value if shape[0] is dict or isinstance(value and value[0], dict) else {*value}:
            check(item, shape[0], sizes, where)
    elif isinstance(shape, dict):
        shapes = {key.rstrip("?"): member for key, member in shape.items()}
        assert {key for key in shape if key[-1] != "?"} <= {*value} <= {*shapes}, where
        for key, member in value.items():
            check(member, shapes[key], sizes, f"{where}.{key}")
            if "length" in value and isinstance(member, list):
                assert len(member) == value["length"], f"{where}.{key}"
    else:
        assert fits(value, shape, sizes), f"{where}: {value!r}"


def check_thread(thread: Dict[str, Any], profile: Dict[str, Any]) -> None:
    sizes = {name: part["length"] for name, part in thread.items() if isinstance(part, dict)}
    sizes.update(stringArray=len(thread[STRING]), libs=len(profile["libs"]),
                 categories=len(profile["meta"][CATEGORY]))
    check(thread, THREAD, sizes, "thread")
    stacks, frames = thread["stackTable"], thread["frameTable"]
    for index, (prefix, frame) in enumerate(zip(stacks["prefix"], stacks["frame"])):
        assert prefix is None or prefix < index
        assert stacks["category"][index] == frames["category"][frame]
        if frames["inlineDepth"][frame]:
            outer = stacks["frame"][prefix]
            assert frames["inlineDepth"][outer] == frames["inlineDepth"][frame] - 1
            for column in ("address", "nativeSymbol"):
                assert frames[column][outer] == frames[column][frame]
    assert len({*zip(stacks["prefix"], stacks["frame"])}) == stacks["length"]
    assert all(-1 <= address < 2**32 for address in frames["address"])
    assert thread["samples"]["time"] == sorted(thread["samples"]["time"])
    for phase, start, end in zip(*map(thread["markers"].get, ["phase", "startTime", "endTime"])):
        assert end is None if phase == 0 else phase == 1 and start <= end
    schemas = {schema["name"]: schema["data"] for schema in profile["meta"]["markerSchema"]}
    forms = {"string": str, "unique-string": STRING, "bytes": int, "integer": int}
    for payload in thread["markers"]["data"]:
        may_lack = "?" * (payload["type"] == "RuntimeEvent")
        fields = {field["key"] + may_lack: forms[field["format"]]
                  for field in schemas[payload["type"]]}
        check(payload, {"type": str, **fields}, sizes, "marker")


def check_profile(profile: Dict[str, Any]) -> None:
    check(profile, PROFILE, {}, "profile")
    assert any(category["color"] == "grey" for category in profile["meta"][CATEGORY])
    assert profile["meta"]["interval"] > 0
    for thread in profile["threads"]:
        check_thread(thread, profile)
