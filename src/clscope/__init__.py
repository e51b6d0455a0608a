"""An OpenCL device that watches every memory access."""
