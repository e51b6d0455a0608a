/* The driver library: every call but the search for extension functions goes to the device process. */
#include "shim.h"

#include <string.h>

const char address_variable[] = DEVICE_ADDRESS_VARIABLE;
const char server_module[] = "clscope._entry.cli.serve";

EXPORTED int32_t clIcdGetPlatformIDsKHR(uint32_t num_entries, word platforms, word num_platforms) {
    word args[MAX_ARGS] = {num_entries, platforms, num_platforms};
    return (int32_t)enter(SLOT_clGetPlatformIDs, args);
}

static word extension_function(const char *name) {
    static const struct {
        const char *name;
        int slot;
    } known[] = {
        {"clIcdGetPlatformIDsKHR", SLOT_clGetPlatformIDs},
        {"clGetPlatformInfo", SLOT_clGetPlatformInfo}, /* ICD loaders ask for it this way */
        {"clCreateProgramWithILKHR", SLOT_clCreateProgramWithIL},
        {"clCreateCommandQueueWithPropertiesKHR", SLOT_clCreateCommandQueueWithProperties},
        {"clGetKernelSubGroupInfoKHR", SLOT_clGetKernelSubGroupInfoKHR},
        {"clGetKernelSuggestedLocalWorkSizeKHR", SLOT_clGetKernelSuggestedLocalWorkSize},
        {"clMarkBufferFreshCLSCOPE", SLOT_clMarkBufferFreshCLSCOPE},
    };
    for (size_t i = 0; name && i < sizeof known / sizeof *known; i++)
        if (strcmp(name, known[i].name) == 0) return (word)dispatch_table[known[i].slot];
    return 0;
}

word enter(int slot, word *args) {
    const struct signature *signature = &signatures[slot];
    word result;
    if (slot == SLOT_clGetExtensionFunctionAddress) return extension_function((const char *)args[0]);
    if (slot == SLOT_clGetExtensionFunctionAddressForPlatform)
        return args[0] ? extension_function((const char *)args[1]) : 0;
    if (forward(slot, args, &result)) return result;
    if (signature->errcode_parameter >= 0 && args[signature->errcode_parameter])
        *(int32_t *)args[signature->errcode_parameter] = CL_OUT_OF_RESOURCES;
    return signature->returns_status ? (word)CL_OUT_OF_RESOURCES : 0;
}
