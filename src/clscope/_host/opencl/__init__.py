"""The OpenCL API, as a host program sees it. Each layer imports only those below it:

driver, dispatch                    take a call from the shim, and turn an exception into an error code
entry_points/                       a function for each call of the specification
call, process                       what an entry point is given, and the state of one host process
scheduler, host_memory, launcher    run commands, and move their data
checks/                             find the host program's mistakes
objects/                            contexts, queues, events, memory objects, programs, kernels, samplers
caller                              the host thread that is being served
"""
