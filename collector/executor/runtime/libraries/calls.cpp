#include "calls.h"

#include <map>
#include <string>
#include <tuple>

namespace ke_cpu {
namespace {

// The tables that the compiler would have written for a kernel.
struct Described {
  std::string name;
  size_t argument_bytes;
  std::vector<Pointer> pointers;
  Kernel kernel;
};
using Identity = std::tuple<std::string, Bits, std::vector<Element>>;

const Layout* layout_of(Element element) {
  const Field* field = new Field{"", 0, element};
  return new Layout{element == Element::unknown ? 0 : bytes_of(element), {field, 1}};
}

void will_use(const char* address, size_t bytes, Use use) {
  const char *name = running->kernel->name, *verb = use == Use::read ? "reads" : "writes";
  const Place& place = running->place;
  Region* region = find_region(address);
  if (!region)
    fault({"host_pointer", place, "give it device memory", place}, "%s %s through a pointer that is not to device memory",
          name, verb);
  if (region->is_freed)
    fault({"use_after_free", place, "free it after its last use", region->freed_at}, "%s %s %s, which was freed", name,
          verb, region->name);
  if (address < region->data || address + bytes > region->data + region->bytes)
    fault({"out_of_bounds", place, "correct the sizes or the strides, or allocate more", place},
          "%s %s %zu bytes from byte %td of %s, which has %zu", name, verb, bytes, address - region->data, region->name,
          region->bytes);
  long& last = use == Use::read ? region->read_in : region->written_in;
  if (last != now.launch && supervisor) use == Use::read ? supervisor->first_read(*region) : supervisor->first_write(*region);
  last = now.launch;
  if (watches_order) note_use(*region, address, bytes, use, nullptr);
  if (region->unwritten_count)
    use == Use::read ? note_read(*region, address, bytes, nullptr) : note_written(*region, address, bytes);
}

}  // namespace

hipError_t issue_call(const char* name, Bits size, void (*run)(const char* const*), const void* arguments, size_t bytes,
                      const std::vector<Operand>& operands, hipStream_t stream) {
  static const Site nowhere = {"", 0, 0, 0};
  const Call call(name);
  std::vector<Element> elements;
  for (const Operand& operand : operands) elements.push_back(operand.element);
  Described& described = the<std::map<Identity, Described>>()[{name, size, elements}];
  Kernel& kernel = described.kernel;
  if (!kernel.name) {
    described.name = name, described.argument_bytes = bytes;
    described.name = described.name.substr(0, described.name.find("_v2"));
    for (const Operand& operand : operands) {
      const size_t offset = size_t(static_cast<const char*>(operand.member) - static_cast<const char*>(arguments));
      described.pointers.push_back({operand.name, 0, offset, layout_of(operand.element)});
    }
    kernel.symbol = kernel.name = described.name.c_str();
    kernel.site = &nowhere, kernel.run_thread = run, kernel.most_threads = 1;
    kernel.parameter_bytes = {&described.argument_bytes, 1};
    kernel.pointers = {described.pointers.data(), described.pointers.size()};
  }
  Work work = {hipGraphNodeTypeKernel, caller()};
  void* given = const_cast<void*>(arguments);
  work.launch = prepare_launch(kernel, {1, 1, 1}, {1, 1, 1}, &given, 0, work.place);
  return issue(work, stream);
}

void will_read(const char* address, size_t bytes) { will_use(address, bytes, Use::read); }
void will_write(const char* address, size_t bytes) { will_use(address, bytes, Use::write); }

}  // namespace ke_cpu
