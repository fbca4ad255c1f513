#include "instances/transport/spool.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace velocity {

Spool::Spool(const Settings& settings)
    : directory_{settings.spool_dir},
      bytes_max_{limit_or_all(settings.spool_max_mb * kMiB)},
      memory_bytes_max_{limit_or_all(settings.spool_memory_mb * kMiB)} {}

Result<Fd> Spool::create_file(Medium medium) const {
  Fd file{medium == Medium::kMemory
              ? ::memfd_create("velocity-body", MFD_CLOEXEC)
              : ::open(directory_.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600)};
  if (!file) return fail_errno("cannot create a file in {} (Q.webserver.spool.dir)", directory_);
  return file;
}

Spool::Charge::~Charge() {
  spool_->bytes_ -= bytes_;
  if (medium_ == Medium::kMemory) spool_->memory_bytes_ -= bytes_;
}

bool Spool::Charge::add(std::uint64_t bytes) {
  if (bytes > spool_->bytes_max_ - spool_->bytes_) return false;
  if (medium_ == Medium::kMemory) {
    if (bytes > spool_->memory_room()) return false;
    spool_->memory_bytes_ += bytes;
  }
  spool_->bytes_ += bytes;
  bytes_ += bytes;
  return true;
}

}  // namespace velocity
