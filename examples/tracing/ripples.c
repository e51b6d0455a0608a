/* Draws the ripples of eight drops on a pond, in ripples.pgm.
 *
 * The program has five faults, which docs/tracing.md finds with `clscope trace`. Like much real code, it
 * checks no error codes.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 641, HEIGHT = 479, FRAMES = 4 };

static const char *source =
    "kernel void ripples(global uchar *picture, int width, int height, float time)\n"
    "{\n"
    "    int x = get_global_id(0), y = get_global_id(1);\n"
    "    if (x >= width || y >= height)\n"
    "        return;\n"
    "    float level = 0;\n"
    "    for (int drop = 1; drop <= 8; drop++) {\n"
    "        float2 centre = (float2)(drop * 271 % width, drop * 163 % height);\n"
    "        float radius = distance((float2)(x, y), centre);\n"
    "        level += sin(raduis / 4 - time) * exp(-radius / 150);\n"
    "    }\n"
    "    picture[y * width + x] = convert_uchar_sat(128 + 60 * level);\n"
    "}\n";

/* A group's side must divide the global size. */
static size_t side(size_t size)
{
    size_t result = 16;
    while (size % result)
        result--;
    return result;
}

int main(void)
{
    cl_platform_id platform;
    clGetPlatformIDs(1, &platform, NULL);
    cl_device_id devices[8];
    cl_uint count = 0;
    clGetDeviceIDs(platform, CL_DEVICE_TYPE, 8, devices, &count);
    cl_device_id *first = count ? devices : NULL;
    cl_device_id device = *first;

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "ripples", NULL);
    cl_mem picture = clCreateBuffer(context, CL_MEM_WRITE_ONLY, WIDTH * HEIGHT, NULL, NULL);

    cl_int width = WIDTH, height = HEIGHT;
    size_t size[2] = {WIDTH, HEIGHT};
    size_t group[2] = {side(size[0]), side(size[1])};
    clSetKernelArg(kernel, 0, sizeof picture, &picture);
    clSetKernelArg(kernel, 1, sizeof width, &width);
    clSetKernelArg(kernel, 2, sizeof height, &height);
    for (int frame = 0; frame < FRAMES; frame++) {
        cl_float time = frame;
        clSetKernelArg(kernel, 3, sizeof time, &time);
        clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, group, 0, NULL, NULL);
    }

    static unsigned char copy[WIDTH * HEIGHT];
    cl_map_flags access = CL_MAP_WRITE_INVALIDATE_REGION;
    void *pixels = clEnqueueMapBuffer(queue, picture, CL_TRUE, access, 0, sizeof copy, 0, NULL, NULL, NULL);
    memcpy(copy, pixels, sizeof copy);
    clEnqueueUnmapMemObject(queue, picture, pixels, 0, NULL, NULL);
    clFinish(queue);

    FILE *file = fopen("ripples.pgm", "wb");
    if (!file) {
        perror("ripples.pgm");
        return 1;
    }
    fprintf(file, "P5 %d %d 255\n", WIDTH, HEIGHT);
    fwrite(copy, 1, sizeof copy, file);
    fclose(file);
    printf("wrote ripples.pgm\n");

    clReleaseMemObject(picture);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
