#include "instances/server/transport/spool.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace velocity {

Spool::Spool(const SpoolSettings& settings, uring::HelperThreads& helpers)
    : directory_{settings.spool_dir},
      helpers_{helpers},
      total_{limit_or_all(settings.spool_max_mb * kMiB)},
      memory_{limit_or_all(settings.spool_memory_mb * kMiB)} {}

Result<Fd> Spool::create_file(Medium medium) const {
  if (medium == Medium::kFile) return create_file_in(directory_);
  Fd file{::memfd_create("velocity-body", MFD_CLOEXEC)};
  if (!file) return fail_errno("cannot spool in memory");
  return file;
}

Result<Fd> Spool::create_file_in(const std::string& directory) {
  // Noting the time of a read would make the reader wait for the file system's journal.
  Fd file{::open(directory.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_NOATIME | O_CLOEXEC, 0600)};
  if (!file) return fail_errno("cannot create a file in {} (Q.webserver.spool.dir)", directory);
  return file;
}

bool Spool::has_memory_for(std::uint64_t bytes) const {
  const std::uint64_t for_buffers = has_files() ? memory_.bytes_max / 8 : 0;
  return memory_room() >= for_buffers && memory_room() - for_buffers >= bytes;
}

bool Spool::Charge::add(std::uint64_t bytes) {
  if (bytes > budget_.room()) return false;
  set(bytes_ + bytes);
  return true;
}

void Spool::Charge::set(std::uint64_t bytes) {
  budget_.bytes = budget_.bytes - std::exchange(bytes_, bytes) + bytes;
}

}  // namespace velocity
