// Textures, surfaces and their arrays. gfx942 has no image support, so HIP refuses to make any.
#include "calls.h"

using namespace ke_cpu;

namespace {

[[noreturn]] void no_textures(const char* name = __builtin_FUNCTION()) {
  const Place place = caller();
  fault({"no_textures", place, "keep the data in a plain buffer and read it directly", place},
        "%s fails on an MI300X, which has no textures, surfaces or arrays for them", name);
}

}  // namespace

hipError_t hipCreateTextureObject(hipTextureObject_t*, const hipResourceDesc*, const hipTextureDesc*,
                                  const hipResourceViewDesc*) { no_textures(); }
hipError_t hipTexObjectCreate(hipTextureObject_t*, const HIP_RESOURCE_DESC*, const HIP_TEXTURE_DESC*,
                              const HIP_RESOURCE_VIEW_DESC*) { no_textures(); }
hipError_t hipCreateSurfaceObject(hipSurfaceObject_t*, const hipResourceDesc*) { no_textures(); }
hipError_t hipBindTexture(size_t*, const textureReference*, const void*, const hipChannelFormatDesc*, size_t) { no_textures(); }
hipError_t hipBindTexture2D(size_t*, const textureReference*, const void*, const hipChannelFormatDesc*, size_t, size_t,
                            size_t) { no_textures(); }
hipError_t hipMallocArray(hipArray_t*, const hipChannelFormatDesc*, size_t, size_t, unsigned) { no_textures(); }
hipError_t hipMalloc3DArray(hipArray_t*, const hipChannelFormatDesc*, hipExtent, unsigned) { no_textures(); }
hipError_t hipMallocMipmappedArray(hipMipmappedArray_t*, const hipChannelFormatDesc*, hipExtent, unsigned,
                                   unsigned) { no_textures(); }
hipError_t hipArrayCreate(hipArray_t*, const HIP_ARRAY_DESCRIPTOR*) { no_textures(); }
hipError_t hipArray3DCreate(hipArray_t*, const HIP_ARRAY3D_DESCRIPTOR*) { no_textures(); }

hipChannelFormatDesc hipCreateChannelDesc(int x, int y, int z, int w, hipChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
