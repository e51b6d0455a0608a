kernel void broken(global int *v) { v[0] = missing; }
