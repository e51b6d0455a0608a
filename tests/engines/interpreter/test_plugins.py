import json
import pickle
import sys
import textwrap

import numpy as np
import pytest

from clscope._base.errors import UserError
from tests.support import ROOT, cli, run

RECORDER = """
    import pickle
    from clscope.plugins import Plugin

    heard = []

    class Recorder(Plugin):
        def finished(self):
            with open(__file__ + ".heard", "wb") as file:
                pickle.dump(heard, file)

    for event in EVENTS:
        setattr(Recorder, event, lambda self, *details, event=event: heard.append((event, *details)))
"""
ZEROS = """
    from clscope.plugins import Plugin

    class Zeros(Plugin):
        def stored(self, access):
            if access.written == bytes(access.size):
                message = f"`{access.variable}` is given a zero"
                self.report("zero-store", message, access.position, access.item)
"""
HALVES = """
    kernel void k(global int *out) {
      out[get_global_id(0)] = get_global_id(0) % 2;
    }"""


@pytest.fixture
def plugin(tmp_path):
    def save(source, name="plugin.py"):
        (tmp_path / name).write_text(textwrap.dedent(source))
        return str(tmp_path / name)

    return save


@pytest.fixture
def recorder(plugin):
    """Return the path of a plugin that records these events, and a function that gives what it heard."""

    def make(*events):
        path = plugin(RECORDER.replace("EVENTS", repr(events)))

        def heard():
            with open(path + ".heard", "rb") as file:
                return pickle.load(file)

        return path, heard

    return make


def test_launches_groups_work_items_and_barriers_are_told_in_order(recorder):
    events = [f"{part}_{moment}" for part in ("launch", "group", "item") for moment in ("began", "ended")]
    path, heard = recorder(*events, "barrier_passed")
    run("kernel void k() { barrier(CLK_LOCAL_MEM_FENCE); }", size=4, local=2, plugins=(path,))
    group = ["group_began", *["item_began"] * 2, "barrier_passed", *["item_ended"] * 2, "group_ended"]
    assert [event for event, _ in heard()] == ["launch_began", *group, *group, "launch_ended"]
    last = dict(heard())
    assert (last["item_ended"].global_id, last["item_ended"].local_id) == ((3, 0, 0), (1, 0, 0))
    assert last["item_ended"].group is last["barrier_passed"].group is last["group_began"]
    assert (last["barrier_passed"].fences_local, last["barrier_passed"].fences_global) == (True, False)
    assert (last["launch_began"].kernel, last["launch_began"].global_size) == ("k", (4, 1, 1))


def test_accesses_come_with_their_places_and_bytes(recorder):
    source = """
        kernel void k(global uchar *data, global int *counter) {
          data[1] = data[0];
          atomic_add(counter, 2);
          atomic_cmpxchg(counter, 0, 9);
          data[8] = 1;
          local uchar tile[2];
          event_t copied = async_work_group_strided_copy(tile, data, 2, 2, 0);
          wait_group_events(1, &copied);
        }"""
    path, heard = recorder("loaded", "stored", "updated")
    run(source, np.array([5, 0, 6], np.uint8), np.ones(1, np.int32), plugins=(path,))
    shared = [(event, access) for event, access in heard() if access.space != "private"]
    assert [(e, a.position.line, a.variable, a.offset, a.read, a.written) for e, a in shared] == [
        ("loaded", 2, "data", 0, b"\5", None),
        ("stored", 2, "data", 1, None, b"\5"),
        ("updated", 3, "counter", 0, b"\1\0\0\0", b"\3\0\0\0"),
        ("updated", 4, "counter", 0, b"\3\0\0\0", None),
        ("stored", 5, "data", 8, None, None),
        ("loaded", 7, "data", 0, b"\5", None),
        ("loaded", 7, "data", 2, b"\6", None),
        ("stored", 7, "tile", 0, None, b"\5\6"),
    ]
    assert [access.position.line for _, access in shared if not access.valid] == [5]
    assert {access.position.line for _, access in shared if access.item is None} == {7}


def test_instructions_come_with_their_operands_and_results(recorder):
    path, heard = recorder("executed")
    run("kernel void k(global float *x) { *x = *x * 1.5f; }", np.full(1, 3, np.float32), plugins=(path,))
    products = [(each.operands, each.results) for _, each in heard() if each.opcode == "fmul"]
    assert products == [((3.0, 1.5), (4.5,))]


def test_a_plugin_hears_what_a_host_program_does_to_its_buffers(recorder, plugin):
    pytest.importorskip("pyopencl")
    host = """
        import numpy as np, pyopencl as cl
        queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))
        buffer, array = cl.Buffer(queue.context, 0, 64), np.ones(4, np.int32)
        cl.enqueue_copy(queue, buffer, array, dst_offset=8)
        cl.enqueue_copy(queue, array, buffer, src_offset=8)
        view, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 8, 2, np.int32)
        view.base.release(queue)
        queue.finish()
        del view, _
        buffer.release()
    """
    path, heard = recorder("allocated", "released", "host_wrote", "host_read", "mapped", "unmapped")
    assert cli("run", "--plugins", path, sys.executable, plugin(host, "host.py")).returncode == 0
    (first, buffer), *accesses, last = heard()
    assert (first, buffer.size, last) == ("allocated", 64, ("released", buffer))
    assert [(event, each.buffer, each.offset, each.size, *rest) for event, each, *rest in accesses] == [
        ("host_wrote", buffer, 8, 16),
        ("host_read", buffer, 8, 16),
        ("host_read", buffer, 8, 8),
        ("mapped", buffer, 8, 8, False),
        ("unmapped", buffer, 8, 8),
    ]


def test_reports_at_one_place_make_one_finding_that_other_plugins_hear(plugin, recorder):
    path, heard = recorder("found")
    ran = run(HALVES, np.ones(6, np.int32), size=6, plugins=(plugin(ZEROS, "zeros.py"), path))
    (finding,) = ran.findings
    assert (finding.check, finding.kind, finding.count, finding.kernel) == ("plugin", "zero-store", 3, "k")
    assert (finding.locations[0].line, finding.locations[0].work_item) == (2, (0, 0, 0))
    assert "error[plugin]: `out` is given a zero" in ran.text
    assert "reported by the plugin `Zeros`" in ran.text
    assert [(each.kind, each.positions[0].line) for _, each in heard()] == [("zero-store", 2)]


def test_a_plugin_can_report_as_the_run_ends_or_on_hearing_a_finding(plugin):
    source = """
        from clscope.plugins import Plugin

        class Late(Plugin):
            def found(self, finding):
                if finding.check == "mem":
                    self.report("echo", finding.kind)

            def finished(self):
                self.report("last", "the end")
    """
    ran = run(HALVES, np.ones(1, np.int32), size=2, plugins=(plugin(source),))
    assert ran.kinds == ["echo", "last", "out-of-bounds"]


def test_an_installed_plugin_loads_by_name(plugin, tmp_path, monkeypatch):
    plugin(ZEROS, "zeros_package.py")
    (tmp_path / "zeros-1.0.dist-info").mkdir()
    plugin("Name: zeros\nVersion: 1.0\n", "zeros-1.0.dist-info/METADATA")
    plugin("[clscope.plugins]\nzeros = zeros_package:Zeros\n", "zeros-1.0.dist-info/entry_points.txt")
    monkeypatch.syspath_prepend(tmp_path)
    assert run(HALVES, np.ones(1, np.int32), plugins=("zeros",)).kinds == ["zero-store"]
    assert run(HALVES, np.ones(1, np.int32)).kinds == []
    with pytest.raises(UserError, match=r"`zeroes` is neither .* \(installed: zeros\)"):
        run(HALVES, np.ones(1, np.int32), plugins=("zeroes",))


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("def oops(:", r"plugin.py` failed to load: SyntaxError"),
        ("import sys; sys.exit(3)", r"plugin.py` failed to load: SystemExit"),
        ("x = 1", r"plugin.py defines no subclass of clscope.plugins.Plugin"),
        (
            "from clscope.plugins import Plugin\nclass Needy(Plugin):\n  def __init__(self, x): pass",
            r"`Needy` failed to load: TypeError",
        ),
    ],
)
def test_a_plugin_that_cannot_load_is_named(plugin, source, complaint):
    with pytest.raises(UserError, match=complaint):
        run("kernel void k() {}", plugins=(plugin(source),))


@pytest.mark.parametrize("event", ["allocated", "stored", "found", "finished"])
def test_an_exception_names_the_plugin_the_event_and_the_line(plugin, event):
    path = plugin(f"from clscope.plugins import Plugin\nclass Bad(Plugin):\n  def {event}(*_): 1 / 0\n")
    done = cli("kernel", "--plugins", path, ROOT / "examples/checks/races.sim")
    assert done.returncode == 2
    assert f"The plugin `Bad` failed in `{event}`: ZeroDivisionError: division by zero" in done.stderr
    assert f"at {path}:3:" in done.stderr


def test_the_example_reports_the_strided_side_of_a_transpose(tmp_path):
    words = "--plugins", "coalescing.py", "--report", tmp_path / "r.json", "transpose.sim"
    assert cli("kernel", *words, cwd=ROOT / "examples/plugins").returncode == 1
    (finding,) = json.loads((tmp_path / "r.json").read_text())["findings"]
    assert finding["message"] == "writes of `out` move 1024 sectors of memory, where 128 would do"
    assert finding["locations"][0]["line"] == 5


def test_a_plugin_that_overrides_no_event_is_refused(plugin):
    with pytest.raises(UserError, match=r"`Zeros` would hear nothing: .* stored"):
        run(HALVES, np.zeros(1, np.int32), plugins=(plugin(ZEROS.replace("stored", "memoryStore")),))
