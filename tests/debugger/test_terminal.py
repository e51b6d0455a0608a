"""`--interactive`, with commands piped in and on a terminal."""

import os
import pty
import re
import select
import signal
import subprocess

from clscope._debugger.terminal.commands import COMMANDS
from tests.support import CLSCOPE, ROOT, cli, needs

FOLDER = ROOT / "examples" / "debugging"
OCLGRINDS = """
    backtrace bt break b continue c delete d gmem gm lmem lm pmem pm help h info i list l next n print p
    quit q step s workitem wi
"""


def assert_dialogue(dialogue):
    """Lines that start with `>` are typed, and the rest must be the answers. `...` stands for any text."""
    lines = [line.strip() for line in dialogue.strip().split("\n")]
    typed = "".join(f"{line[1:]}\n" for line in lines if line.startswith(">"))
    done = cli("kernel", "-i", "rank_sort.sim", cwd=FOLDER, input=typed)
    answers = "\n".join(" ".join(line.split()) for line in done.stdout.strip().split("\n")[3:])
    expected = "\n".join(line for line in lines if not line.startswith(">"))
    assert re.fullmatch(".*?".join(map(re.escape, expected.split("..."))), answers, re.DOTALL), answers
    assert done.returncode == 1


def test_every_command_of_oclgrind_is_there():
    assert set(OCLGRINDS.split()) <= {word for command in COMMANDS for word in command[:2]}


def test_oclgrinds_commands_follow_one_work_item():
    assert_dialogue("""
        > wi 70
        [work-item 70: local id (6) of group (1)]
        11 int me = get_local_id(0);
        > s
        12 int base = get_group_id(0) * get_local_size(0);
        >
        > p me, me*2 base
        me = 6
        me*2 = 12
        base = undefined
        > b 5
        Breakpoint 1: rank_sort.cl:5
        > c
        Breakpoint 1.
        [work-item 64: local id (0) of group (1)]
        5 rank += keys[other] < key;
        > bt
        #0 rank_of(key=..., keys=&keys[0]) at rank_sort.cl:5
        #1 rank_sort(order=&order[0], input=&input[0]) at rank_sort.cl:17
        > n
        4 for (int other = 0; other < get_local_size(0); other++)
        > l 17
        12 int base...
        19 }
        > l -
        2 int rank_of...
        11 int me = get_local_id(0);
        > gm 100000000000 4
        100000000000: 2... 00 00 00
        > pm &other 99
        ...: 00 00 00 00
        > lm
        keys:
        ...
        > i
        Launch 1 of kernel `rank_sort`: global size (512), local size (64)
        ...
        > d
        > n
        > i break
        Breakpoint 1: rank_sort.cl:5
        > d 1
        > i b
        There are no breakpoints.
        > h wi
        workitem, wi X [Y [Z]] follow the work-item with this global id
        > q
    """)


def test_a_race_is_followed_backwards():
    assert_dialogue("""
        > continue
        Finding [races]: `order[337]` is written by work-item 332 and by work-item 361...
        [work-item 361: local id (41) of group (5)]
        18 order[base + rank] = me;
        > other
        [work-item 332: local id (12) of group (5)]
        18 order[base + rank] = me;
        > reverse-next 3
        18 ...
        17 ...
        17 int rank = rank_of(key, keys);
        > step
        3 int rank = 0;
        > up
        #1 rank_sort(...
        17 int rank = rank_of(key, keys);
        > down
        #0 ...
        > watch rank
        Watchpoint 1: rank
        > continue
        Watchpoint 1: work-item 332 wrote `rank` on line 3, and it is now 0.
        4 for ...
        > finish
        17 int rank = rank_of(key, keys);
        > lastwrite keys[41]
        The last write to `keys[41]` is about to be made.
        [work-item 361: local id (41) of group (5)]
        14 keys[me] = key;
        > break rank_sort.cl:13 if base + me == 7
        Breakpoint 2: rank_sort.cl:13 if base + me == 7
        > reverse-continue
        Breakpoint 2: `base + me == 7` is true.
        [work-item 7: local id (7) of group (0)]
        13 int key = input[base + me];
        > info paths
        ...
        1 work-item at line 13, from work-item 7
        > info findings
        1: [races] `order[337]`...
    """)


def test_mistakes_are_answered_and_the_prompt_goes_on():
    assert_dialogue("""
        > jump
        There is no command `jump`. `help` lists them.
        > b 400
        There is no code at or after line 400.
        > b other.cl:3
        Breakpoint 1: other.cl:3, which waits for a program with that line
        > wi 512
        The launch has no work-item (512, 0, 0).
        > wi x
        Expected a global id, but found `x`.
        > d 7
        There is no breakpoint 7.
        > gm 0x10
        0x10 is not an address in global memory.
        > watch 1 + 1
        `1 + 1` is a value, not something in memory.
        > p
        Expected a value, but found the end of the expression.
        > rs
        There is no earlier line: work-item 0 is at its first.
        > up
        There is no frame 1.
        > other
        The launch is not stopped at a race.
    """)


@needs("cc")
def test_breakpoints_outlast_a_launch_and_the_program_runs_on_after_the_last_command(host):
    command = host, FOLDER / "rank_sort.cl", "rank_sort", "3"
    typed = "b 18 if get_global_id(0) == 255\r\nc\r\nc\r\nc\r\np order[base + rank]\r\nc\r\nc\r\nc\r\n"
    done = cli("run", "-i", "--check", "mem", *command, input=typed)
    assert done.stdout.count("[work-item 255:") == 3
    assert "order[base + rank] = 63" in done.stdout
    assert done.stdout.endswith(cli("run", "--check", "mem", "--threads", "1", *command).stdout)


def test_a_terminal_has_completion_history_and_ctrl_c(launch_file):
    source = "kernel void k(volatile global int *a) {\n int counter = 41;\n while (!*a) {}\n}"
    ours, theirs = pty.openpty()
    command = [*CLSCOPE, "kernel", "-i", launch_file(source, "1 1 1 1 1 1", "<size=4 fill=0>")]
    process = subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "vt100"}
    )

    def say(keys, answer, meanwhile=lambda: None):
        os.write(ours, keys.encode())
        heard = ""
        for _ in range(600):
            if re.search(re.escape(answer) + r".*\(clscope\) $", heard, re.DOTALL):
                return
            if select.select([ours], [], [], 0.2)[0]:
                heard += os.read(ours, 4096).decode()
            else:
                meanwhile()
        raise AssertionError(heard)

    try:
        say("", "int counter")
        say("ne\t\n", "while")
        say("pri\t cou\t + 1\n", "counter + 1 = 42")
        say("\x1b[A0\n", "counter + 10 = 51")
        say("c\n", "Paused", lambda: process.send_signal(signal.SIGINT))
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
