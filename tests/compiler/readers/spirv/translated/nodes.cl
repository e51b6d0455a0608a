/* The modules here are this file, translated by llvm-spirv 19 with each --spirv-debug-info-version, after
 * clang-19 --target=spir64 -O0 -gdwarf-5 -fdebug-compilation-dir=. -c -emit-llvm */
typedef struct Node {
    global struct Node *next; uchar4 colour; union { float f; short s[2][3]; } u;
} Node;
enum Side { LEFT, RIGHT };
__attribute__((always_inline)) int pick(int n) { int pair[2] = {n, n}; return pair[n]; }
kernel void k(global Node *nodes, const int n, global float4 *out) {
    Node first = nodes[0]; enum Side side = LEFT; bool seen[3]; float tile[4][8];
    tile[n + 2][0] = pick(n);
}
