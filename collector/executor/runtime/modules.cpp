// Joins each file's host code to its device code, through the calls by which HIP loads a binary.
#include <map>

#include "internals.h"

namespace ke_cpu {
namespace {

// The compiler wraps a file's GPU binary in this. Here that "binary" is the id of the module.
struct FatBinary {
  unsigned magic, version;
  const char* id;
};

struct Loaded {
  std::vector<const Module*> modules;
  std::map<const void*, const Kernel*> kernels;
  std::map<const void*, Region*> symbols;
};

Loaded& loaded() {
  static Loaded* const all = new Loaded;  // it outlives the program's own destructors
  return *all;
}

const Module& module_of(void** handle) { return *reinterpret_cast<const Module*>(handle); }

Region* variable_named(void** handle, const char* symbol) {
  for (const Variable* variable : module_of(handle).variables)
    if (!std::strcmp(variable->symbol, symbol)) return find_region(variable->data);
  return nullptr;
}

}  // namespace

const Kernel* kernel_of(const void* host_stub) {
  const auto found = loaded().kernels.find(host_stub);
  return found == loaded().kernels.end() ? nullptr : found->second;
}

Region* region_of_symbol(const void* host_variable) {
  const auto found = loaded().symbols.find(host_variable);
  return found == loaded().symbols.end() ? nullptr : found->second;
}

extern "C" {

void ke_register_module(const Module* module) {
  loaded().modules.push_back(module);
  for (const Variable* variable : module->variables) add_variable(*variable);
}

const void* __hipRegisterFatBinary(const FatBinary* binary) {
  for (const Module* module : loaded().modules)
    if (!std::strncmp(module->id, binary->id, std::strlen(module->id))) return module;
  fault("executor", "a file's device code is missing");
}

void __hipUnregisterFatBinary(void**) {}

void __hipRegisterFunction(void** handle, const void* host_stub, char*, const char* symbol) {
  for (const Kernel& kernel : module_of(handle).kernels)
    if (!std::strcmp(kernel.symbol, symbol)) loaded().kernels[host_stub] = &kernel;
}

void __hipRegisterVar(void** handle, const void* host_variable, char*, const char* symbol) {
  if (Region* region = variable_named(handle, symbol)) loaded().symbols[host_variable] = region;
}

// On both sides the variable is a pointer, which is to lead to one place.
void __hipRegisterManagedVar(void** handle, void** on_host, const void* value, const char* symbol,
                             size_t bytes) {
  Region& region = allocate(bytes, Memory::managed, {});
  std::snprintf(region.name, sizeof region.name, "%s", symbol);
  std::memcpy(region.data, value, bytes);
  *on_host = region.data, loaded().symbols[region.data] = &region;
  if (Region* pointer = variable_named(handle, symbol)) std::memcpy(pointer->data, on_host, sizeof *on_host);
}

void __hipRegisterTexture() {}
void __hipRegisterSurface() {}

}  // extern "C"
}  // namespace ke_cpu
