// Included before the user's code, and after the precompiled hip/hip_runtime.h.
#pragma once
#include "ke_calls.h"
