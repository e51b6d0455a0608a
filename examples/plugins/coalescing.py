"""Report the lines whose global memory accesses would not coalesce on a GPU.

    clscope kernel --plugins examples/plugins/coalescing.py examples/plugins/transpose.sim

A GPU runs neighbouring work-items in step, as a warp, and serves their accesses in aligned sectors. A line is
reported when it moves more than twice as many sectors as its bytes would fill.
"""

from collections import Counter, defaultdict

from clscope.plugins import Access, Group, Launch, Plugin, Position, WorkItem

WARP = 32  # work-items
SECTOR = 32  # bytes

Place = tuple[Position, str, str]  # with the verb and the variable


class Coalescing(Plugin):
    def launch_began(self, launch: Launch) -> None:
        self.turns = Counter[tuple[WorkItem, int]]()
        self.requests = defaultdict[tuple[Place, Group, int, int, int], set[int]](set)
        self.needed, self.moved = Counter[Place](), Counter[Place]()

    def loaded(self, access: Access) -> None:
        self.add(access, "reads")

    def stored(self, access: Access) -> None:
        self.add(access, "writes")

    def add(self, access: Access, verb: str) -> None:
        """The nth time that each work-item of a warp runs an instruction, they make one request."""
        if access.item is None or access.space != "global" or not access.valid:
            return
        (x, y, z), (width, height, _) = access.item.local_id, access.group.launch.local_size
        warp = (x + width * (y + height * z)) // WARP
        self.turns[access.item, access.site] += 1
        place = (access.position, verb, access.variable)
        request = (place, access.group, warp, access.site, self.turns[access.item, access.site])
        self.requests[request].update(range(access.offset, access.offset + access.size))

    def group_ended(self, group: Group) -> None:
        for (place, *_), touched in self.requests.items():
            self.needed[place] += -(-len(touched) // SECTOR)
            self.moved[place] += len({byte // SECTOR for byte in touched})
        self.requests.clear()
        self.turns.clear()

    def launch_ended(self, launch: Launch) -> None:
        for place, moved in sorted(self.moved.items()):
            (position, verb, variable), needed = place, self.needed[place]
            if moved > 2 * needed:
                message = f"{verb} of `{variable}` move {moved} sectors of memory, where {needed} would do"
                self.report("uncoalesced", message, position)
