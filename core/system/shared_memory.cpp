#include "core/system/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

#include "core/base/units.h"

namespace velocity {

Result<Fd> make_sealed_memory(const char* name, std::size_t bytes) {
  Fd memory{::memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!memory || ::ftruncate(memory.borrow(), static_cast<off_t>(bytes)) != 0 ||
      ::fcntl(memory.borrow(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    if (errno == EFBIG) {
      return fail(
          "the shared memory {} takes {} bytes, which is above the file size limit; raise that "
          "with LimitFSIZE= in the systemd unit, or ulimit -f",
          name, bytes);
    }
    return fail_errno("cannot create the shared memory {}", name);
  }
  return memory;
}

Result<SharedMapping> SharedMapping::map(int fd, std::size_t bytes) {
  void* data = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (data == MAP_FAILED) return fail_errno("cannot map {} bytes of shared memory", bytes);
  return SharedMapping{static_cast<char*>(data), bytes};
}

SharedMapping::~SharedMapping() {
  if (data_ != nullptr) ::munmap(data_, bytes_);
}

Result<SharedMemory> SharedMemory::create(const char* name, std::size_t bytes) {
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  const std::size_t piece_bytes_max = std::max<std::size_t>(limit.rlim_cur / kMiB, 1) * kMiB;

  std::deque<Fd> pieces;
  for (std::size_t made = 0; made < bytes; made += std::min(bytes - made, piece_bytes_max)) {
    auto piece = make_sealed_memory(name, std::min(bytes - made, piece_bytes_max));
    if (!piece) return fail(piece.error());
    pieces.push_back(std::move(*piece));
  }
  return join(pieces, bytes);
}

Result<SharedMemory> SharedMemory::receive(std::deque<Fd>& descriptors, std::size_t bytes) {
  auto memory = join(descriptors, bytes);
  if (memory) memory->close_descriptors();
  return memory;
}

Result<SharedMemory> SharedMemory::join(std::deque<Fd>& pieces, std::size_t bytes) {
  void* const start = ::mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return fail_errno("cannot map {} bytes of shared memory", bytes);
  SharedMemory memory{SharedMapping{static_cast<char*>(start), bytes}};

  for (std::size_t mapped = 0; mapped < bytes; pieces.pop_front()) {
    struct stat status {};
    if (pieces.empty() || ::fstat(pieces.front().borrow(), &status) != 0) {
      return fail("no descriptor is left for the shared memory");
    }
    const std::size_t length = std::min<std::size_t>(status.st_size, bytes - mapped);
    if (::mmap(memory.data() + mapped, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
               pieces.front().borrow(), 0) == MAP_FAILED) {
      return fail_errno("cannot map {} bytes of shared memory", bytes);
    }
    mapped += length;
    memory.pieces_.push_back(std::move(pieces.front()));
  }
  return memory;
}

void SharedMemory::share(std::vector<int>& descriptors) const {
  for (const Fd& piece : pieces_) descriptors.push_back(piece.borrow());
}

}  // namespace velocity
