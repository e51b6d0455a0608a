"""Buggy kernels for `--fix`, model-labelled, each written together with its correct twin.

`[+ text +]` is only in the twin, and `[- text -]` only in the buggy kernel. Each runs as two groups of 16.
`in` has 64 scattered numbers below 50, `out` has 32 zeros, and `n` is 27.
"""

import re

HEAD = """#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
%s
kernel void k(global const int *in, global int *out, int n)
{
    int me = get_local_id(0), id = get_global_id(0), group = get_group_id(0);
    local int t[32];%s
}
"""
HELPERS = {
    "two sums through one scratch array": """
int group_sum(local int *t, int x)
{
    t[get_local_id(0)] = x;
    SYNC;
    int sum = 0;
    for (int i = 0; i < 16; i++)
        sum += t[i];
    [+ SYNC; +]
    return sum;
}"""
}
BODIES = {
    "a halo that is read as it is loaded": """
    t[me + 1] = in[id + 1];
    if (me == 0) t[0] = in[id];
    if (me == 15) t[17] = in[id + 2];
    [+ SYNC; +]
    out[id] = t[me] + 2 * t[me + 1] + t[me + 2];""",
    "an odd-even sort with one barrier for two phases": """
    t[me] = in[id];
    SYNC;
    for (int round = 0; round < 8; round++) {
        if (me % 2 == 0 && t[me] > t[me + 1]) { int x = t[me]; t[me] = t[me + 1]; t[me + 1] = x; }
        [+ SYNC; +]
        if (me % 2 == 1 && me < 15 && t[me] > t[me + 1]) { int x = t[me]; t[me] = t[me + 1]; t[me + 1] = x; }
        SYNC;
    }
    out[id] = t[me];""",
    "two sums through one scratch array": """
    int mean = group_sum(t, in[id]) / 16;
    out[id] = group_sum(t, (in[id] - mean) * (in[id] - mean));""",
    "a rotation in place": """
    t[me] = in[id];
    SYNC;
    [- t[me] = t[(me + 3) % 16]; -][+ int x = t[(me + 3) % 16]; SYNC; t[me] = x; +]
    SYNC;
    out[id] = t[me];""",
    "a diffusion with no barrier in its loop": """
    int v = in[id];
    for (int step = 0; step < 3; step++) {
        t[me] = v;
        [+ SYNC; +]
        v = (t[max(me - 1, 0)] + t[min(me + 1, 15)]) / 2;
        [+ SYNC; +]
    }
    out[id] = v;""",
    "a macro that fences the wrong space": """
    out[id] = in[id];
    [- SYNC; -][+ barrier(3); +]
    int mirror = out[group * 16 + 15 - me];
    [- SYNC; -][+ barrier(3); +]
    out[id] = mirror;""",
    "a local histogram that is counted and flushed plainly": """
    if (me < 4) t[me] = 0;
    SYNC;
    [- t[in[id] % 4]++; -][+ atomic_inc(&t[in[id] % 4]); +]
    SYNC;
    if (me < 4)
        [- out[me] = out[me] + t[me]; -][+ atomic_add(&out[me], t[me]); +]""",
    "a minimum that is tested and then set": """
    if (me == 0) t[0] = INT_MAX;
    SYNC;
    int v = in[id];
    [- if (v < t[0]) t[0] = v; -][+ atomic_min(&t[0], v); +]
    SYNC;
    out[id] = v - t[0];""",
    "floats that are scattered along edges": """
    global float *force = (global float *)out;
    float pull = in[id];
    if (get_global_size(0) > 1) {
        [- force[id] += pull; force[(id + 1) % 32] -= pull; -]
        [+ force[id] = pull - in[(id + 31) % 32]; +]
    }""",
    "a tree sum whose barrier is in the guard": """
    t[me] = in[id];
    SYNC;
    for (int gap = 8; gap > 0; gap >>= 1)
        [+ { +]if (me < gap) {
            t[me] += t[me + gap];
            [- SYNC; -]
        }[+ SYNC; } +]
    if (me == 0) out[group] = t[0];""",
    "an early return before a reduction": """
    t[me] = id < n ? in[id] : 0;
    [- if (id >= n) return; -]
    SYNC;
    int gap = 8;
    while (gap) {
        if (me < gap) t[me] = max(t[me], t[me + gap]);
        gap /= 2;
        SYNC;
    }
    [+ if (id >= n) return; +]
    out[id] = t[0] - in[id];""",
    "producers and consumers with barriers of their own": """
    if (me < 8) {
        t[me] = in[id] * 2;
        [- SYNC; -]
    } [- else -][+ SYNC; if (me >= 8) +] {
        [- SYNC; -]
        out[id] = t[me - 8];
    }""",
    "rows of different lengths around a barrier": """
    int sum = 0, length = in[id] % 4 + 1;
    for (int i = 0; i < [- length -][+ 4 +]; i++) {
        t[me] = in[id + i];
        SYNC;
        [+ if (i < length) +] sum += t[me ^ 1];
        SYNC;
    }
    out[id] = sum;""",
    "a copy of a tile that is still being written": """
    t[me] = in[id] + 1;
    [+ SYNC; +]
    event_t done = async_work_group_copy(out + group * 16, t, 16, 0);
    wait_group_events(1, &done);""",
    "a lock without fences": """
    if (me == 0) {
        while (atomic_cmpxchg(&out[31], 0, 1)) {}
        [+ mem_fence(CLK_GLOBAL_MEM_FENCE); +]
        out[0] = out[0] * 1 + in[id];
        out[1] = max(out[1], in[id]);
        [+ mem_fence(CLK_GLOBAL_MEM_FENCE); +]
        atomic_xchg(&out[31], 0);
    }""",
    "a range that is rounded up past the output": """
    [+ if (id >= n) return; +]
    out[id + 5] = in[id] * 3;""",
}


def sources(name):
    """Return a buggy kernel and its twin."""
    text = HEAD % (HELPERS.get(name, ""), BODIES[name])
    return tuple(
        re.sub(r"\[([-+]) (.*?) \1\]", lambda part, kept=kept: part[2] if part[1] == kept else "", text)
        for kept in "-+"
    )
