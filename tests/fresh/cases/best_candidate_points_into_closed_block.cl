// Keeps the cheapest of three candidate moves.
typedef struct { int cost, move; } Candidate;

kernel void cheapest(global const int *cost, global int *move)
{
  Candidate first = {1000, -1}, *best = &first;
  for (int m = 0; m < 3; m++) {
    Candidate next = {cost[get_global_id(0) * 3 + m], m};
    if (next.cost < best->cost)
      best = &next;
  }
  move[get_global_id(0)] = best->move; // expect: mem
}
