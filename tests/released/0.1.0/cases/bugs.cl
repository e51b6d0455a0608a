int last_of(global int *v, int n) { return v[n]; }

kernel void overrun(global int *v) { v[get_global_id(0)] = last_of(v + 4, 4); }

kernel void race(global int *v) { v[0] = get_global_id(0); }

kernel void excused(global int *v) {
  v[0] = get_global_id(0); // clscope: ignore[races] any winner will do
}

kernel void twice(global int *v) { v[get_global_id(0)] *= 2; }
