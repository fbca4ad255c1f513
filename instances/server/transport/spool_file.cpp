#include "instances/server/transport/spool_file.h"

#include <sys/sendfile.h>

#include "core/system/files.h"

namespace velocity {
namespace {

// Freeing this much memory takes about as long as asking a helper to.
constexpr std::uint64_t kClosedOnLoopBytesMax = 256 * kKiB;

auto spool_is_full() { return fail("the spool is full (Q.webserver.spool.max)"); }

}  // namespace

// It keeps its files until the helper has done with them, so that the loop gives back their shares.
struct SpoolFile::Errand {
  std::shared_ptr<SpoolFile> target;
  std::shared_ptr<SpoolFile> predecessor;
  std::weak_ptr<Write> write;
  std::uint64_t offset;
  Result<> result;

  void work() {
    const auto wanted = write.lock();
    if (!wanted) return;
    result = target->create_once();
    if (result && !(copy_predecessor() && put(wanted->pieces))) {
      result = fail_errno("cannot write to {}", target->spool_.directory());
    }
  }

  [[nodiscard]] bool copy_predecessor() const {
    for (off_t copied = 0; predecessor && std::cmp_less(copied, offset);) {
      const int source = predecessor->file.borrow();
      if (::sendfile(target->file.borrow(), source, &copied, offset - copied) <= 0) return false;
    }
    return true;
  }

  [[nodiscard]] bool put(const std::vector<std::string>& pieces) const {
    auto at = static_cast<off_t>(offset);
    for (std::string_view bytes : pieces) {
      while (!bytes.empty()) {
        const ssize_t written = ::pwrite(target->file.borrow(), bytes.data(), bytes.size(), at);
        if (written <= 0) return false;
        bytes.remove_prefix(written);
        at += written;
      }
    }
    return true;
  }

  void report() {
    predecessor.reset();
    target->is_broken_ |= !result;
    if (const auto wanted = write.lock()) wanted->on_done(result);
  }
};

// The last close frees all of the file's pages and blocks.
SpoolFile::~SpoolFile() {
  if (!file || (is_in_memory() && size_ <= kClosedOnLoopBytesMax)) return;
  spool_.helpers().run_to_end([raw = file.release()] { ::close(raw); });
}

Result<> SpoolFile::create_once() {
  const std::lock_guard lock{creation_};
  if (file) return {};
  return spool_.create_file(medium_).map([this](Fd created) { file = std::move(created); });
}

Result<> SpoolFile::append_in_memory(std::string_view more) {
  if (more.size() > spool_.memory_room() || !total_.add(more.size())) return spool_is_full();
  size_ += more.size();
  memory_.set(size_);
  if (auto created = create_once(); !created) return created;
  if (auto written = write_all(file.borrow(), more); !written) {
    return fail("cannot spool in memory: {}", written.error().message);
  }
  return {};
}

Result<> SpoolFile::append_on_disk(const std::shared_ptr<Write>& write,
                                   std::shared_ptr<SpoolFile> predecessor) {
  if (predecessor) {
    predecessor->total_.set(0);
    size_ = predecessor->size_;
    total_.set(size_);
  }
  if (!total_.add(write->bytes)) return spool_is_full();
  auto errand =
      std::make_shared<Errand>(Errand{shared_from_this(), std::move(predecessor), write, size_});
  size_ += write->bytes;
  spool_.helpers().run_to_end([lent = errand.get()] { lent->work(); },
                              [errand] { errand->report(); });
  return {};
}

}  // namespace velocity
