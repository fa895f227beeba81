"""The pages of `export` and `diff`, as a reader meets them in Chromium."""

import json
import random
import re
from pathlib import Path
from typing import Dict, Iterator, List

import pytest

from report.flame.inputs import (HOSTILE, LABELS, export, reported, write_app, write_busy,
                                 write_hostile)
from report.flame.reading import (BLANK, box_at, click_box, colour, double_click, fragment,
                                  navigate, pixel, reopen, row_height, scroll, search, selected,
                                  selection_is_in_view, shown_totals, table, wheel)
from report.jit.events import write_events
from report.profiles import build_calls, jit_recording
from support.browser import SHIFT, Browser, chromium
from support.dumps import NO_CALLER, Dump
from support.perf import inject, jitperf, record
from support.synth import Recording
from support.views import recording_of, slot

RED, YELLOW, GREEN = (242, 142, 130), (247, 208, 96), (116, 201, 160)
MAIN, PARSE, WALK, HASH = (f"{name} app.js:{line}:1" for line, name in
                           enumerate(["main", "parse", "walk", "hash"], 1))


@pytest.fixture(scope="module")
def running() -> Iterator[Browser]:
    with chromium() as started:
        yield started


@pytest.fixture
def browser(running: Browser) -> Iterator[Browser]:
    running.faults.clear()
    yield running
    assert running.faults == []


@pytest.fixture(scope="module")
def app_page(module_scratch: Path) -> Path:
    return export(write_app(module_scratch), "html", "--view", "machine")


@pytest.fixture
def app(browser: Browser, app_page: Path) -> Browser:
    browser.open(app_page)
    return browser


@pytest.fixture(scope="module")
def busy_page(module_scratch: Path) -> Path:
    return export(write_busy(module_scratch / "busy"), "html")


@pytest.fixture
def busy(browser: Browser, busy_page: Path) -> Browser:
    browser.open(busy_page, size=(1280, 720))
    return browser


def names(browser: Browser, column: int = 3) -> List[str]:
    """The first word of each row's function."""
    return [row[column].split()[0] for row in table(browser)]


def test_the_first_look(app: Browser) -> None:
    assert app.text("#summary") == "100 samples (100 ms) of cpu-clock over 99 ms"
    assert app.texts("#legend li") == ["interpreted 20.00%", "baseline 20.00%", "optimised 60.00%"]
    assert [colour(app, across, 2) for across in (0.3, 0.6, 0.8)] == [GREEN, YELLOW, RED]
    assert table(app)[0] == ["60.00%", "60.00%", "60 ms", PARSE, "optimised 67%, interpreted 33%"]
    app.mouse("Moved", box_at(app, 0.5, 3), button="none")
    assert "total 25.00% (25 ms), self 20.00% (20 ms) baseline" in app.text("#tip")
    assert app.evaluate("""[...document.querySelectorAll('input, select, button, canvas')].filter(
        (found) => !(found.ariaLabel || found.closest('label') || found.textContent))""") == []


def test_zoom_invert_and_merge(app: Browser) -> None:
    click_box(app, 0.5, 2)
    assert selected(app) == "walk 25.00%"
    assert [colour(app, across, depth) for across, depth in [(0.98, 3), (0.18, 4), (0.22, 4)]] == [
        YELLOW, GREEN, BLANK]
    app.click("#reset")
    app.click("#merged")
    click_box(app, 0.5, 2)
    assert selected(app) == "parse 60.00%"
    assert [colour(app, across, 2) for across in (0.3, 0.4)] == [RED, GREEN]
    app.click("#inverted")
    click_box(app, 0.9, 1)
    assert selected(app) == "walk 20.00%"
    app.press("Escape", "ArrowLeft", "ArrowDown")
    assert selected(app) == "walk 5.00%"
    app.click("#reset")
    assert app.evaluate("[byId('inverted').checked, byId('merged').checked]") == [False, False]
    assert (fragment(app), selected(app), colour(app, 0.8, 2)) == ("", "all 100.00%", RED)


def test_search(app: Browser) -> None:
    app.click("#search")
    app.press(*"walk")
    assert app.text("#matched") == "25.00% matched" and [row[3] for row in table(app)] == [WALK]
    assert colour(app, 0.6, 3) == YELLOW and colour(app, 0.3, 2) != GREEN
    app.press(*"|^hash")
    assert app.text("#matched") == "40.00% matched"
    app.press("(")
    assert app.text("#matched") == "No match" and app.text("#no-rows")
    app.press("Escape")
    assert app.text("#matched") == "" and len(table(app)) == 4
    for text, matched in [("^walk app", "25.00% matched"), (r"^\S+ APP", "No match"),
                          (r"^wal\S", "25.00% matched"), ("Walk", "No match")]:
        search(app, text)
        assert app.text("#matched") == matched


def test_threads_and_time(app: Browser) -> None:
    assert app.evaluate("[...byId('thread').options].map((option) => option.text)") == [
        "All (2)", "jit (100) 85.00%", "worker (101) 15.00%"]
    app.press("t", "End")
    assert [row[:4] for row in table(app)] == [["100.00%", "100.00%", "15 ms", HASH]]
    app.press("Escape", "0")
    assert [pixel(app, "timeline", across, 54) for across in (20 / 99, 0.5)] == [GREEN, BLANK]
    assert [pixel(app, "timeline", across, 47) for across in (0.1, 0.4, 0.7)] == [
        RED, GREEN, YELLOW]
    app.mouse("Moved", app.point("#timeline", 20 / 99), button="none")
    assert f"1 compilation{PARSE} optimised" in app.text("#tip")
    app.drag(app.point("#timeline", 29.5 / 99), app.point("#timeline", 9.5 / 99))
    assert app.text("#summary").startswith("20 samples")
    assert app.texts("#legend li") == ["interpreted 50.00%", "optimised 50.00%"]
    app.click("#tab-compilations")
    assert table(app) == [["0.0200 s", "64", "optimised", PARSE]]
    app.click("#timeline")
    assert app.text("#summary").startswith("100 samples") and len(table(app)) == 5
    app.press("Tab", "Tab", "Tab", *"0.09", "Enter")
    assert app.text("#summary").startswith("10 samples")
    for first, last in [("0", "0.03"), ("0.06", "0.08"), ("0.01", "0.02"), ("0.02", "0.04")]:
        app.evaluate("byId('from').focus(); byId('from').select()")
        app.press(*first, "Tab", *last, "Enter")
        assert fragment(app).endswith(f"range={first}-{last}")


def test_tables(app: Browser) -> None:
    for column, first in [(2, MAIN), (2, HASH), (4, HASH), (4, WALK)]:
        app.click(f"#head th:nth-child({column}) button")
        assert table(app)[0][3] == first
    app.click("#tab-lines")
    assert table(app)[0] == ["60.00%", "60 ms", "app.js:2", PARSE, "parse('</script>')"]
    app.click("#rows tr:last-child")
    assert len(table(app)) == 1 and selected(app) == "hash 20.00%"
    app.click("#rows tr")
    assert len(table(app)) == 1 and selected(app) == "hash 20.00%"
    app.press("i", "ArrowDown")
    assert f"Callers of {HASH}" in app.text("#legend") and selected(app) == "walk 5.00%"
    app.click("#unfocus")
    assert len(table(app)) == 3 and not app.text("#unfocus")


def test_the_keyboard_alone(app: Browser) -> None:
    for keys, expected in [
            ("g ArrowDown", "main 85.00%"), ("ArrowDown ArrowRight", "walk 25.00%"),
            ("Enter ArrowRight", "walk 25.00%"), ("Escape ArrowRight", "parse 20.00%"),
            ("f", "parse 60.00%"), ("Escape", "all 100.00%"),
            ("/ m a i n Enter Enter", "main 85.00%"), ("0 1 ArrowDown Enter", "hash 20.00%")]:
        app.press(*keys.split())
        assert selected(app) == expected
    app.press("0", "r", "ArrowLeft")
    assert app.text("#summary").startswith("5 samples") and table(app)[0][3] == HASH
    app.press(*["ArrowLeft"] * 10)
    app.press("ArrowRight", modifiers=SHIFT)
    assert app.text("#summary").startswith("10 samples") and table(app)[0][3] == PARSE
    app.press("?")
    assert "Search" in app.text("#help")
    app.press("Escape", "Escape")
    assert not app.text("#help") and app.text("#summary").startswith("100 samples")


def test_dark_narrow_and_offline(browser: Browser, app_page: Path) -> None:
    background = "getComputedStyle(document.body).backgroundColor"
    browser.open(app_page, size=(360, 700), dark=True)
    assert browser.evaluate(background) == "rgb(20, 23, 27)"
    assert browser.evaluate("document.documentElement.scrollWidth") <= 360
    assert table(browser)[0] == ["60.00%", "60.00%", PARSE]
    browser.click("#theme")
    assert browser.evaluate(background) == "rgb(255, 255, 255)" and browser.faults == []
    assert browser.evaluate("fetch('data:,x').then(() => 'fetched', () => 'refused')") == "refused"
    browser.settle()
    assert "default-src 'none'" in browser.faults[0]
    browser.faults.clear()


@pytest.mark.parametrize("kind", ["injected", "filtered", "native"])
def test_totals_are_reports(browser: Browser, scratch: Path, kind: str) -> None:
    path = record(build_calls(scratch), cwd=scratch) if kind == "native" else write_app(scratch)
    path = inject(path) if kind == "injected" else path
    options = ["--tid", "100", "--time", "0.05,"] if kind == "filtered" else []
    browser.open(export(path, "html", "--view", "machine", *options))
    assert shown_totals(browser) == reported(path, *options)
    if kind == "native":
        browser.press("/", *"^outer", "Enter", "Enter", "ArrowDown")
        assert browser.text("#detail").startswith("inner") and "inlined" in browser.text("#detail")


def test_names_stay_text(browser: Browser, scratch: Path) -> None:
    title = "</title></script><b>"
    browser.open(export(write_hostile(scratch), "html", "--title", title))
    assert set(shown_totals(browser)) == set(HOSTILE.values()) and browser.text("h1") == title
    assert r"</script>;\x1b (100)" in browser.text("#thread")
    browser.press("3", "/", *"<img", "Enter", "Enter")
    assert browser.text("#detail .name") == "<img src=x onerror=alert(1)>"
    assert browser.evaluate("document.querySelectorAll('script, img').length") == 2


def test_what_the_views_share_is_stored_once(browser: Browser, scratch: Path) -> None:
    """The machine view differs by a builtin above every stack, and one below each tenth."""
    dice, functions = random.Random(1), [f"JS:*f{index} a.js:1:1" for index in range(100)]
    stacks = [(["Builtin:Add"] * (index % 10 == 0) + dice.choices(functions, k=20) +
               ["Builtin:JSEntry"], 1) for index in range(100)]
    path = jit_recording(scratch, stacks).write(scratch / "perf.data")
    page = export(path, "html")
    sizes = {name: len(value) for name, value in
             re.findall(r'data-table="(\S+)" data-rows="\d+" value="(.*)"', page.read_text())}
    assert sizes["program-nodes"] < sizes["machine-nodes"] / 4
    assert page.read_text().count('"f7 a.js:1:1"') == 1
    browser.open(page)
    shown = browser.evaluate("""{ const {nodes, frames, functions, stacks} = page.profile;
        const chain = (node) =>
            node ? [functions[frames.fn[nodes.frame[node]]], ...chain(nodes.parent[node])] : [];
        Array.from(stacks.node, chain) }""")
    assert shown == [[name[4:] for name in stack if name in functions] for stack, _ in stacks]


def test_source_text_may_be_left_out(scratch: Path) -> None:
    path = write_app(scratch)
    quoted = json.dumps("walk()")
    assert quoted in export(path, "html").read_text()
    assert quoted not in export(path, "html", "--no-source").read_text()


def test_no_stacks_and_no_samples(browser: Browser, scratch: Path) -> None:
    browser.open(export(write_app(scratch, stackless=True), "html"))
    assert "record with -g" in browser.text("#notice") and colour(browser, 0.3, 1) == GREEN
    browser.open(export(Recording().write(scratch / "perf.data"), "html"))
    assert browser.text("#summary") == "No samples of cpu-clock." and not browser.text("#content")


def test_a_deep_stack_opens_where_it_forks(browser: Browser, scratch: Path) -> None:
    trunk = [f"start{depth}" for depth in range(90)]
    recording = jit_recording(scratch, [(["a", *trunk], 1), (["b", *trunk], 1)])
    browser.open(export(recording.write(scratch / "perf.data"), "html"))
    depth = 91 - browser.evaluate("byId('graph-pane').scrollTop") / row_height(browser)
    click_box(browser, 0.7, depth)
    assert selected(browser) == "b 50.00%" and len(shown_totals(browser)) == 91


def test_the_deepest_stack_has_its_root_and_its_leaf(browser: Browser, scratch: Path) -> None:
    recording = jit_recording(scratch, [(["leaf", *["a", "b"] * 4000, "root"], 1)])
    browser.open(export(recording.write(scratch / "perf.data"), "html"))
    assert shown_totals(browser).keys() == {"leaf", "a", "b", "root"}


def test_narrow_frames_leave_no_gap(browser: Browser, scratch: Path) -> None:
    stacks = [(["wide"], 5000), *(([f"f{index}"], 1) for index in range(200))]
    browser.open(export(jit_recording(scratch, stacks).write(scratch / "perf.data"), "html"))
    assert colour(browser, 0.98, 1) == colour(browser, 0.5, 0) != BLANK


def test_a_comparison(browser: Browser, scratch: Path) -> None:
    """`a` gets faster, but less so than the whole, so its share grows."""
    for name, stacks in [("before", [("am", 600), ("bm", 1200), ("gm", 150), ("sm", 50)]),
                         ("after", [("nm", 200), ("bm", 200), ("am", 400), ("sm", 200)])]:
        jit_recording(scratch / name, stacks).write(scratch / f"{name}.data")
    jitperf("diff", "before.data", "after.data", "-o", "diff.html", cwd=scratch)
    assert jitperf("diff", "before.data", "after.data", "--format", "html",
                   cwd=scratch).stdout == (scratch / "diff.html").read_text()
    browser.open(scratch / "diff.html")
    assert browser.evaluate("byId('view').value") == "program"
    assert table(browser)[0] == ["1.2 µs", "200 ns", "−1 µs", "−1 µs", "b"]
    boxes = {"b": 0.2, "a": 0.6, "s": 0.84, "n": 0.92, "g": 0.98}

    def red() -> str:
        colours = {name: colour(browser, across, 2) for name, across in boxes.items()}
        return "".join(name for name, rgb in colours.items() if rgb[0] == max(rgb))

    assert red() == "sn" and "slower" in browser.texts("#legend li")
    for order in ["nsmgab", "bagmsn", "bangsm"]:
        browser.click("#head th:nth-child(3) button")
        assert "".join(names(browser, 4)) == order
    browser.press("/", "a", "Enter", "Enter")
    assert browser.text("#matched") == "600 ns → 400 ns matched"
    browser.press("4")
    assert table(browser) == [["600 ns", "400 ns", "−200 ns", "m"]]
    browser.click("#absolute")
    assert browser.text("#matched") == "30.00% → 40.00% matched"
    assert browser.text("#detail").startswith("a 30.00% → 40.00%, +10.00%")
    browser.press("Escape", "Escape")
    assert red() == "" and "larger share" in browser.texts("#legend li")
    browser.press("0")
    browser.evaluate("byId('widths').focus()")
    browser.press("End", "g", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight")
    assert browser.text("#detail").startswith("n 0 ns → 200 ns")


def test_the_first_screen_has_the_programs_functions(busy: Browser) -> None:
    assert busy.evaluate("byId('view').value") == "program"
    assert busy.evaluate("document.documentElement.scrollHeight") == 720
    in_view = busy.evaluate("""[...byId('rows').rows]
        .filter((row) => row.getBoundingClientRect().bottom <= innerHeight).length""")
    assert in_view >= 7 and names(busy)[:2] == ["Parse", "scan"]
    assert table(busy)[0][:2] == ["40.00%", "40.00%"]
    assert {"optimised 50.00%", "builtins 40.00%", "runtime 10.00%"} < {*busy.texts("#legend li")}
    assert busy.text("#tab-runtime") == "Runtime (10.00%)"
    busy.press("6")
    assert names(busy) == ["[runtime]"]
    search(busy, r"^par\S")
    busy.press("Enter")
    assert names(busy) == ["Parse"]
    busy.press("0", "g", "ArrowDown", "ArrowDown", "Enter")
    assert selected(busy) == "Parse 40.00%"
    busy.press("v")
    assert selected(busy) == "Parse 40.00%" and "view=machine" in fragment(busy)
    assert names(busy)[0] == "Builtin:JsonParse" and not busy.text("#tab-runtime")
    busy.evaluate("byId('view').focus()")
    busy.press("Home")
    assert names(busy) == ["Parse", "main"] and "view=" not in fragment(busy)


def test_the_url_and_the_history_keep_the_state(busy: Browser) -> None:
    def look() -> Dict[str, object]:
        return {"url": fragment(busy), "table": table(busy), "summary": busy.text("#summary"),
                "tab": busy.text("[aria-selected=true]"), "listed": busy.text("#listed"),
                "controls": busy.evaluate("""[...document.querySelectorAll('input, select')]
                    .map((input) => [input.value, input.checked])""")}

    looks = [look()]
    for keys in ["v", "t ArrowDown Escape", "r ArrowRight ArrowRight", "g ArrowDown Enter", "m",
                 "/ a r s Tab", "2"]:
        busy.press(*keys.split())
        looks.append(look())
    assert len({str(seen["url"]) for seen in looks}) == len(looks)
    for earlier in reversed(looks[:-1]):
        navigate(busy, "history.back()")
        assert look() == earlier
    navigate(busy, f"history.go({len(looks) - 1})")
    assert look() == looks[-1]
    reopen(busy)
    assert look() == looks[-1] and "zoom" in busy.text("#listed")
    navigate(busy, """location.hash = 'view=x&thread=7&range=3-x&zoom=_9_x.-.%&focus=none' +
        '&tab=__proto__&sort=functions:Self:up&merged=2&constructor=1'""")
    assert dict(look(), url="") == looks[0]
    for damaged in ["range=7-9", "range=-", "zoom=_x_1"]:
        navigate(busy, f"location.hash = '{damaged}'")
        assert dict(look(), url="") == looks[0]
    navigate(busy, "location.hash = 'range=0-1e999&search=<img src=x>' + 'a'.repeat(100000)")
    assert (busy.text("#summary"), busy.text("#matched")) == (looks[0]["summary"], "No match")


def test_a_search_goes_to_its_matches(busy: Browser) -> None:
    search(busy, "^scan")
    assert (selected(busy), busy.text("#match-number")) == ("scan 10.00%", "1 of 3")
    assert selection_is_in_view(busy) and busy.evaluate("byId('graph-pane').scrollTop") > 0
    busy.press("ArrowDown")
    assert selected(busy) == "scan 5.00%" and selection_is_in_view(busy)
    busy.click("#next-match")
    assert selected(busy) == "scan 0.02%" and selection_is_in_view(busy)
    busy.press("n", "N", "N")
    assert (selected(busy), busy.text("#match-number")) == ("scan 5.00%", "2 of 3")
    busy.press("i")
    assert (selected(busy), busy.text("#match-number")) == ("scan 15.02%", "1 of 1")


def test_callers_callees_and_the_zoom(app: Browser) -> None:
    app.press("4")
    assert f"Callers of {PARSE}" in app.text("#head")
    assert table(app) == [["60.00%", "100.00%", "60 ms", MAIN]]
    app.press("Enter", "5")
    assert [(row[0], row[3]) for row in table(app)] == [("60.00%", PARSE), ("25.00%", WALK)]
    app.press("ArrowDown", "Enter")
    assert table(app) == [["25.00%", "100.00%", "25 ms", WALK], ["5.00%", "20.00%", "5 ms", HASH]]
    app.press("0")
    click_box(app, 0.5, 2)
    assert [(row[0], row[1], row[3]) for row in table(app)] == [
        ("20.00%", "25.00%", WALK), ("5.00%", "5.00%", HASH), ("–", "25.00%", MAIN)]
    assert app.text("#listed") == f"3 rows, only from the samples in the zoom: {WALK}"
    search(app, "hash")
    app.press("Enter", "2")
    assert app.text("#matched") == "5.00% matched in the zoom" and table(app)[0][0] == "5.00%"
    app.press("0", "i", "ArrowDown", "ArrowRight", "ArrowDown", "Enter")
    assert [row[:2] for row in table(app)] == [["5.00%"] * 2, ["–", "5.00%"], ["–", "5.00%"]]


def test_the_pointer_on_the_graph(busy: Browser) -> None:
    busy.mouse("Moved", box_at(busy, 0.45, 5), button="none")
    assert busy.text("#tip").startswith("level3 ")
    assert wheel(busy, "graph-pane", box_at(busy, 0.45, 5), 5 * row_height(busy)) > 0
    tip, top = busy.evaluate("""new Promise((done) => requestAnimationFrame(() =>
        done([byId('tip').textContent, byId('graph-pane').scrollTop])))""")
    assert tip.startswith(f"level{3 + top // row_height(busy)} ")
    busy.press("0")
    busy.mouse("Moved", box_at(busy, 0.65, 2), button="none")
    assert busy.text("#tip").startswith("1000 narrower total 20.00%")
    click_box(busy, 0.65, 2)
    assert busy.text("#detail").startswith("100 narrower total 2.00%")
    assert busy.text("#listed").startswith("101 rows") and colour(busy, 0.505, 3) != BLANK
    double_click(busy, box_at(busy, 0.505, 3))
    assert selected(busy).startswith("tiny") and busy.text("#listed").startswith("2 rows")


def test_a_narrower_bar_within_another(browser: Browser, scratch: Path) -> None:
    dump = Dump()
    periods = [10 ** 9, 10 ** 5, 3, 2]
    for index in range(len(periods)):
        dump.load(10, f"f{index}", slot(index + 1), cfi=NO_CALLER)
    recording = recording_of(dump, scratch)
    for index, period in enumerate(periods):
        recording.sample(20 + index, slot(index + 1), chain=[slot(index + 1)], period=period)
    browser.open(export(recording.write(scratch / "perf.data"), "html"))
    navigate(browser, "location.hash = 'zoom=_1_4'")
    assert names(browser) == ["f1", "f2", "f3"]
    browser.evaluate("""page.graph.zoom(page.graph.boxAt({
        clientX: byId('graph').getBoundingClientRect().left + page.graph.width - 0.01,
        clientY: byId('graph').getBoundingClientRect().top + 2.5 * ROW_HEIGHT}, 100))""")
    assert names(browser) == ["f2", "f3"]


def test_a_long_table(busy: Browser) -> None:
    # As if the legend filled its line, so that a focused function's name needs another.
    busy.evaluate("byId('legend').style.columnGap = '100%'")
    scroll(busy, "list", 5000)
    point = busy.point("#list")
    under_pointer = f"document.elementFromPoint{point}.closest('tr').cells[3].textContent"
    name = busy.evaluate(under_pointer)
    double_click(busy, point)
    assert busy.evaluate(under_pointer) == name and f"Callees of {name}" in busy.text("#legend")
    busy.press("0", "1", "End")
    assert busy.evaluate("document.activeElement.ariaRowIndex") == "1056"
    assert busy.text("#listed") == "1,055 rows" and len(table(busy)) < 60
    busy.press("2")
    busy.click("#head th:nth-child(3) button")
    assert [row[2] for row in table(busy)[:3]] == ["app.js:2", "app.js:9", "app.js:10"]


def test_pools_cut_stacks_and_unsampled_code(busy: Browser) -> None:
    options = busy.evaluate("[...byId('thread').options].map((option) => option.text.trim())")
    assert options == ["All (4)", "jit (100) 75.00%", "db-* (2 threads) 15.00%",
                       "db-2 (102) 10.00%", "db-1 (101) 5.00%", "import (103) 10.00%"]
    busy.press("t", "d")
    assert names(busy)[0] == "scan" and "(750 µs)" in busy.text("#summary")
    assert "cut" not in busy.text("#summary")
    busy.press("Escape", "0")
    assert busy.evaluate("document.documentElement.className") == ""
    assert "; 0.09% of the stacks are cut" in busy.text("#summary")
    search(busy, "unused")
    busy.press("Enter", "3", "Enter")
    assert busy.text("#detail").endswith("no samples")


def test_many_cut_stacks_are_explained(browser: Browser, scratch: Path) -> None:
    browser.open(export(write_app(scratch), "html", "--max-stack", "2"))
    assert browser.text("#notice").startswith("25% of the stacks are cut")


def test_a_narrow_box_keeps_its_functions_name(app: Browser) -> None:
    assert app.evaluate(f"{list(LABELS)}.map((name) => fitted(name, 10))") == [*LABELS.values()]


def test_the_runtimes_events(browser: Browser, scratch: Path) -> None:
    browser.open(export(write_events(scratch), "html"))
    browser.press("7")
    assert table(browser) == [
        ["0.0100 s", "10 ms", "GC: minor", "", ""], ["0.0250 s", "2 ms", "GC: minor", "", ""],
        ["0.0300 s", "–", "deoptimisation: guard", "f a.js:1:1", "at a.js:7"],
        ["0.0310 s", "–", "deoptimisation: guard", "f a.js:1:1", "at a.js:7"],
        ["0.0320 s", "–", "deoptimisation", "<i>g\\x1b", "no code"],
        ["0.0400 s", "20 ms", "GC: major", "", "heap is full"],
        ["0.0700 s", "–", "cache flush", "f a.js:1:1", ""],
        ["0.0800 s", "1 ms", "<b>linking", "", ""]]
    x, y = browser.point("#timeline")
    middle_of_gc_row = 66 - browser.evaluate("byId('timeline').clientHeight") / 2
    browser.mouse("Moved", (x, y + middle_of_gc_row), button="none")
    assert "GC: 1 event, 20 msGC: major, 20 ms  heap is full" in browser.text("#tip")
    painted = browser.evaluate("""[0.15, 0.35, 0.5].map((across) => byId('timeline')
        .getContext('2d').getImageData(across * byId('timeline').width, 63, 1, 1).data[3])""")
    assert painted == [255, 0, 255]
    browser.click("#rows tr:nth-child(1)")
    assert len(table(browser)) == 8
    browser.click("#rows tr:nth-child(3)")
    assert [row[0] for row in table(browser)] == ["0.0300 s", "0.0310 s", "0.0700 s"]
    browser.evaluate("page.history.change({focus: '', range: '0.045-0.075'})")
    assert [row[2] for row in table(browser)] == ["GC: major", "cache flush"]
