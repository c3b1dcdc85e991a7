// Keeps the clocks of work and of the host.
#include "ordering.h"

namespace ke_cpu {

bool watches_order;

void note_host_waited(const Clock&) {}
void note_host_waited_for_all() {}
void begin_work(Clock&, const char*, bool, const Place&) {}
void end_work(Clock&) {}
void note_stream_allocates(const Region&) {}
void note_stream_frees(const Region&) {}
void forget_uses(const Region&) {}
void note_use(Region&, const char*, size_t, Use, const Site*) {}

}  // namespace ke_cpu
