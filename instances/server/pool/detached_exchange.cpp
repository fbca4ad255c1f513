#include "instances/server/pool/detached_exchange.h"

#include <fcntl.h>

namespace velocity {

std::unique_ptr<DetachedExchange> DetachedExchange::copy(Exchange& original,
                                                         std::uint64_t& file_bytes) {
  Fd body_file;
  if (const int file = original.body().file; file >= 0) {
    if (file_bytes < kFileBytesMax) body_file = Fd{::fcntl(file, F_DUPFD_CLOEXEC, 0)};
    if (!body_file) return nullptr;
  }
  return std::make_unique<DetachedExchange>(original, std::move(body_file), file_bytes);
}

DetachedExchange::DetachedExchange(Exchange& original, Fd body_file, std::uint64_t& file_bytes)
    : request_{text_.copy(original.request())},
      body_file_{std::move(body_file)},
      body_{original.body().size, text_.copy(original.body().bytes), body_file_.borrow()},
      endpoints_{original.endpoints()},
      file_bytes_{file_bytes} {
  original.id();  // So that the script and the access log have the same.
  record_.made_id = original.record().made_id;
  record_.clearance = original.record().clearance;
  if (body_file_) file_bytes_ += body_.size;
}

DetachedExchange::~DetachedExchange() {
  if (body_file_) file_bytes_ -= body_.size;
}

}  // namespace velocity
