#include "php/rewind/chunks.h"

#include <sys/mman.h>

#include <bit>
#include <vector>

#include "php/rewind/snapshot.h"
#include "php/zend/api.h"

namespace velocity::chunks {
namespace {

constexpr std::size_t kChunkBytes = ZEND_MM_CHUNK_SIZE;
constexpr unsigned kScratchChunks = 32;
// The gaps are left open if they are more than this part of memory_limit.
constexpr std::size_t kLimitPerGapBytes = 32;

// In the snapshot, so each request finds all of it free.
struct Scratch {
  char* begin = nullptr;
  std::uint32_t used = 0;  // A bit for each chunk.
  unsigned peak = 0;
} scratch;

char* map_aligned(std::size_t bytes, int protection) {
  void* mapped =
      ::mmap(nullptr, bytes + kChunkBytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* raw = static_cast<char*>(mapped);
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(raw) % kChunkBytes;
  if (lead > 0) ::munmap(raw, lead);
  ::munmap(raw + lead + bytes, kChunkBytes - lead);
  return raw + lead;
}

// Counts from the area's start, so it is out of range for any other address.
std::size_t slot_of(const void* chunk) {
  return (reinterpret_cast<std::uintptr_t>(chunk) -
          reinterpret_cast<std::uintptr_t>(scratch.begin)) /
         kChunkBytes;
}

bool is_scratch(const void* chunk) {
  return scratch.begin != nullptr && slot_of(chunk) < kScratchChunks;
}

void* allocate(zend_mm_storage* /*storage*/, std::size_t bytes, std::size_t /*alignment*/) {
  const unsigned slot = std::countr_one(scratch.used);
  if (scratch.begin == nullptr || bytes != kChunkBytes || slot == kScratchChunks) {
    return map_aligned(bytes, PROT_READ | PROT_WRITE);
  }
  scratch.used |= 1U << slot;
  scratch.peak = std::max(scratch.peak, slot + 1);
  return std::memset(scratch.begin + slot * kChunkBytes, 0, kPageBytes);
}

void release(zend_mm_storage* /*storage*/, void* chunk, std::size_t bytes) {
  if (is_scratch(chunk)) {
    scratch.used &= ~(1U << slot_of(chunk));
  } else {
    ::munmap(chunk, bytes);
  }
}

bool is_mapped_alone(const void* block) { return !is_scratch(block) && !Snapshot::holds(block, 1); }

// Without this, a string that grows past 2 MB would be copied for each page.
bool resize(zend_mm_storage* /*storage*/, void* block, std::size_t old_bytes, std::size_t bytes) {
  return is_mapped_alone(block) && ::mremap(block, old_bytes, bytes, 0) != MAP_FAILED;
}

// Zend gives them back only to meet a lower limit.
void release_cached_chunks() {
  while (zend_memory_usage(true) > kChunkBytes &&
         zend_set_memory_limit(zend_memory_usage(true) - kChunkBytes) == SUCCESS) {
  }
  zend_set_memory_limit(PG(memory_limit));
}

bool share_chunk(const void* one, const void* other) {
  return (reinterpret_cast<std::uintptr_t>(one) ^ reinterpret_cast<std::uintptr_t>(other)) <
         kChunkBytes;
}

}  // namespace

void install() {
  static constexpr zend_mm_handlers kHandlers{allocate, release, resize, resize};
  virtual_cwd_deactivate();  // All that PHP's start leaves in the old heap.
  zend_mm_set_heap(zend_mm_startup_ex(&kHandlers, nullptr, 0));
  zend_set_memory_limit(PG(memory_limit));
}

// Zend takes the first room that fits, so a block in a new chunk shows that none is left for its
// size. That chunk is then given back.
void fill_gaps() {
  zend_mm_gc(zend_mm_get_heap());
  release_cached_chunks();
  const std::size_t warm_bytes = zend_memory_usage(true);
  const auto limit = static_cast<std::size_t>(PG(memory_limit));  // -1 becomes the largest size.
  if (warm_bytes - zend_memory_usage(false) > limit / kLimitPerGapBytes) return;

  zend_set_memory_limit(SIZE_MAX);
  std::vector<void*> outside(1);
  while (zend_memory_usage(true) == warm_bytes) outside.front() = emalloc(ZEND_MM_PAGE_SIZE);
  for (std::size_t bytes = ZEND_MM_ALIGNMENT; bytes <= ZEND_MM_MAX_SMALL_SIZE;) {
    void* block = emalloc(bytes);
    if (!share_chunk(block, outside.front())) continue;
    outside.push_back(block);
    bytes = zend_mem_block_size(block) + ZEND_MM_ALIGNMENT;
  }
  for (void* block : outside) efree(block);
  zend_mm_gc(zend_mm_get_heap());
  release_cached_chunks();
  zend_memory_reset_peak_usage();
}

Result<> reserve_scratch() {
  scratch.begin = map_aligned(kScratchChunks * kChunkBytes, PROT_NONE);
  if (scratch.begin == nullptr) return fail_errno("cannot reserve memory for requests");
  // Or a request that touches one page of a chunk would cost all of it.
  ::madvise(scratch.begin, kScratchChunks * kChunkBytes, MADV_NOHUGEPAGE);
  return {};
}

Result<> open_scratch() {
  if (::mprotect(scratch.begin, kScratchChunks * kChunkBytes, PROT_READ | PROT_WRITE) != 0) {
    return fail_errno("cannot reserve memory for requests");
  }
  return {};
}

unsigned scratch_peak() { return scratch.peak; }

void release_scratch(unsigned kept) {
  ::madvise(scratch.begin + kept * kChunkBytes, (kScratchChunks - kept) * kChunkBytes,
            MADV_DONTNEED);
}

}  // namespace velocity::chunks
