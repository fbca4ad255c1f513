// The loop on io_uring: multishot accept, receive and poll, and one system call a turn.
#include <liburing.h>
#include <poll.h>
#include <sys/mman.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "core/base/log.h"
#include "core/base/poison.h"
#include "uring/backend.h"

namespace velocity::uring {
namespace {

using Kind = OperationState::Kind;

constexpr unsigned kSubmissionEntries = 1024;
constexpr unsigned kCompletionEntries = 8192;
// Each buffer goes back as soon as its callback returns, so these bound one turn's input only.
constexpr unsigned kBufferCount = 1024;
constexpr unsigned kBufferBytes = 4 * kKiB;
constexpr int kBufferGroup = 0;
constexpr std::size_t kBufferRingBytes = kBufferCount * sizeof(io_uring_buf);
constexpr std::size_t kBufferAreaBytes =
    kBufferRingBytes + std::size_t{kBufferCount} * kBufferBytes;
constexpr std::uint64_t kNoReport = ~0ULL;
// Half of what the loop starts in a turn. A smaller audience is not worth waking a thread for.
constexpr unsigned kOwnBulkSendsPerTurn = 128;
// Some 25 ms of work. With a short queue the thread keeps falling asleep, and so is never moved
// off the loop's core.
constexpr unsigned kAsyncSendsMax = 4096;
// Newer than liburing 2.3's headers.
constexpr unsigned kFeatureBundles = 1U << 14;
constexpr unsigned kFeatureNoIowait = 1U << 17;
constexpr unsigned kEnterNoIowait = 1U << 7;

class IoUringBackend final : public Backend {
 public:
  ~IoUringBackend() override {
    if (ring_.sq.ring_ptr != nullptr) io_uring_queue_exit(&ring_);
    if (buffer_area_ == MAP_FAILED) return;
    unpoison({static_cast<char*>(buffer_area_), kBufferAreaBytes});
    ::munmap(buffer_area_, kBufferAreaBytes);
  }

  Result<> open() {
    // DEFER_TASKRUN came last, in Linux 6.1, so a kernel that takes it has all the rest.
    io_uring_params parameters{.cq_entries = kCompletionEntries,
                               .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                                        IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE};
    errno = -io_uring_queue_init_params(kSubmissionEntries, &ring_, &parameters);
    if (errno == EINVAL) return fail("io_uring needs Linux 6.1 or later");
    if (errno != 0) return fail_errno("io_uring is not available");
    if (io_uring_register_ring_fd(&ring_) == 1) wait_flags_ |= IORING_ENTER_REGISTERED_RING;
    // Or the kernel would count an idle instance as waiting for a disk.
    if ((parameters.features & kFeatureNoIowait) != 0) wait_flags_ |= kEnterNoIowait;

    buffer_area_ = ::mmap(nullptr, kBufferAreaBytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer_area_ == MAP_FAILED) return fail_errno("cannot map the receive buffers");
    io_uring_buf_reg registration{.ring_addr = reinterpret_cast<std::uintptr_t>(buffer_area_),
                                  .ring_entries = kBufferCount,
                                  .bgid = kBufferGroup};
    errno = -io_uring_register_buf_ring(&ring_, &registration, 0);
    if (errno != 0) return fail_errno("io_uring refuses the receive buffers");
    for (unsigned id = 0; id < kBufferCount; ++id) provide_buffer(id);
    return {};
  }

  // One that is still being cancelled is armed again by its last completion.
  void start(OperationState& operation) override {
    if (operation.slot == OperationState::kNoSlot) arm(operation);
  }

  void stop(OperationState& operation) override {
    io_uring_sqe* entry = next_entry();
    io_uring_prep_cancel64(entry, operation.slot, 0);
    want_no_report(entry);
  }

  void forget(OperationState& operation) override {
    stop(operation);
    slots_[std::exchange(operation.slot, OperationState::kNoSlot)].operation = nullptr;
  }

  void close(Fd fd) override {
    io_uring_sqe* entry = next_entry();
    io_uring_prep_close(entry, fd.release());
    want_no_report(entry);
  }

  // Before Linux 6.5 that thread would wait for room in spite of MSG_DONTWAIT. Bundles, of 6.10,
  // are the first feature since then that a ring reports.
  void share_bulk_sends() override {
    std::array<unsigned, 2> threads_max{0, 1};  // For files, unchanged, and for sockets.
    shares_sends_ = (ring_.features & kFeatureBundles) != 0 &&
                    io_uring_register_iowq_max_workers(&ring_, threads_max.data()) == 0;
  }

  // By hand, because liburing 2.3's waits take no flags.
  void wait(Duration limit) override {
    if (limit == Duration::zero()) return check_entered(io_uring_submit_and_get_events(&ring_));
    const auto seconds = std::chrono::floor<std::chrono::seconds>(limit);
    const __kernel_timespec timeout{seconds.count(), (limit - seconds).count()};
    io_uring_getevents_arg argument{.ts = reinterpret_cast<std::uintptr_t>(&timeout)};
    ring_.sq.sqe_head = ring_.sq.sqe_tail;
    io_uring_smp_store_release(ring_.sq.ktail, ring_.sq.sqe_tail);
    check_entered(io_uring_enter2(ring_.enter_ring_fd, io_uring_sq_ready(&ring_), 1, wait_flags_,
                                  reinterpret_cast<sigset_t*>(&argument), sizeof argument));
  }

  void run_callbacks() override {
    bulk_sends_ = 0;
    for (unsigned left = io_uring_cq_ready(&ring_); left > 0; --left) {
      const io_uring_cqe& entry = ring_.cq.cqes[*ring_.cq.khead & ring_.cq.ring_mask];
      const Completion completion{entry.user_data, entry.res, entry.flags};
      io_uring_cq_advance(&ring_, 1);
      if (completion.slot != kNoReport) complete(completion);
    }
  }

 private:
  // The kernel's name for an operation. It outlives a forgotten one, until the last completion.
  struct Slot {
    OperationState* operation;
    Kind kind;
    bool more_was_waiting = false;
    bool is_async = false;
  };

  struct Completion {
    std::uint64_t slot;
    int result;
    unsigned flags;
  };

  static void check_entered(int result) {
    if (result >= 0 || result == -ETIME || result == -EINTR || result == -EAGAIN ||
        result == -EBUSY) {
      return;
    }
    log::error("io_uring has stopped working: {}", std::strerror(-result));
    std::abort();
  }

  static void want_no_report(io_uring_sqe* entry) {
    entry->user_data = kNoReport;
    entry->flags |= IOSQE_CQE_SKIP_SUCCESS;
  }

  io_uring_sqe* next_entry() {
    for (;;) {
      if (io_uring_sqe* entry = io_uring_get_sqe(&ring_)) return entry;
      check_entered(io_uring_submit(&ring_));
    }
  }

  [[nodiscard]] char* buffer(unsigned id) const {
    return static_cast<char*>(buffer_area_) + kBufferRingBytes + std::size_t{id} * kBufferBytes;
  }

  // By hand, because liburing 2.3's io_uring_buf_ring has another layout in C++ than in C.
  void provide_buffer(unsigned id) {
    poison({buffer(id), kBufferBytes});
    auto* entries = static_cast<io_uring_buf*>(buffer_area_);
    io_uring_buf& entry = entries[buffer_tail_++ % kBufferCount];
    entry.addr = reinterpret_cast<std::uintptr_t>(buffer(id));
    entry.len = kBufferBytes;
    entry.bid = static_cast<std::uint16_t>(id);
    io_uring_smp_store_release(&entries[0].resv, buffer_tail_);  // The ring's tail.
  }

  // The plain form spares the kernel copying a header and a vector in.
  static void prepare_send(io_uring_sqe* entry, const OperationState& operation) {
    const msghdr& message = *operation.message;
    if (message.msg_iovlen == 1 && message.msg_controllen == 0) {
      const iovec& piece = *message.msg_iov;
      io_uring_prep_send(entry, operation.fd, piece.iov_base, piece.iov_len, operation.send_flags);
    } else {
      io_uring_prep_sendmsg(entry, operation.fd, &message, operation.send_flags);
    }
  }

  void share_send(io_uring_sqe* entry, Slot& slot) {
    if (++bulk_sends_ <= kOwnBulkSendsPerTurn || async_sends_ == kAsyncSendsMax) return;
    entry->flags |= IOSQE_ASYNC;
    slot.is_async = true;
    ++async_sends_;
  }

  void arm(OperationState& operation) {
    if (free_slots_.empty()) {
      free_slots_.push_back(static_cast<std::uint32_t>(slots_.size()));
      slots_.emplace_back();
    }
    operation.slot = free_slots_.back();
    free_slots_.pop_back();
    slots_[operation.slot] = {&operation, operation.kind};

    io_uring_sqe* entry = next_entry();
    switch (operation.kind) {
      case Kind::kAccept:
        io_uring_prep_multishot_accept(entry, operation.fd, nullptr, nullptr,
                                       SOCK_NONBLOCK | SOCK_CLOEXEC);
        break;
      case Kind::kReceive:
        io_uring_prep_recv_multishot(entry, operation.fd, nullptr, 0, 0);
        entry->flags |= IOSQE_BUFFER_SELECT;
        entry->buf_group = kBufferGroup;
        break;
      case Kind::kSend:
        prepare_send(entry, operation);
        if (operation.is_bulk && shares_sends_) share_send(entry, slots_[operation.slot]);
        break;
      // Multishot polls report edges. A single one always includes POLLRDHUP, and would spin on
      // a half-closed client.
      case Kind::kReadable: io_uring_prep_poll_multishot(entry, operation.fd, POLLIN); break;
      case Kind::kWritable: io_uring_prep_poll_multishot(entry, operation.fd, POLLOUT); break;
    }
    entry->user_data = operation.slot;
  }

  void complete(const Completion& completion) {
    const Slot slot = slots_[completion.slot];
    const bool last = (completion.flags & IORING_CQE_F_MORE) == 0;
    if (last) free_slots_.push_back(static_cast<std::uint32_t>(completion.slot));
    if (slot.is_async) --async_sends_;

    const bool has_buffer = (completion.flags & IORING_CQE_F_BUFFER) != 0;
    const unsigned id = completion.flags >> IORING_CQE_BUFFER_SHIFT;
    std::string_view bytes;
    if (has_buffer && completion.result > 0) {
      bytes = {buffer(id), static_cast<std::size_t>(completion.result)};
      unpoison(bytes);
    }

    if (slot.operation == nullptr) {
      if (slot.kind == Kind::kAccept && completion.result >= 0) close(Fd{completion.result});
    } else if (slot.is_async && completion.result == -ECANCELED) {
      // The limit on processes has left no room for the thread, and nothing was sent.
      shares_sends_ = false;
      arm(*slot.operation);
    } else if (last) {
      report_last(*slot.operation, completion.result, bytes);
    } else {
      if (slot.kind == Kind::kReceive) renew_after_burst(completion);
      slot.operation->callback(completion.result, bytes);
    }
    if (has_buffer) provide_buffer(id);
  }

  // A multishot receive stops reading once the socket is empty, and so can miss a reset that came
  // behind a burst of data. A new one sees it.
  void renew_after_burst(const Completion& completion) {
    Slot& slot = slots_[completion.slot];
    const bool more_waits = (completion.flags & IORING_CQE_F_SOCK_NONEMPTY) != 0;
    if (std::exchange(slot.more_was_waiting, more_waits) && !more_waits) stop(*slot.operation);
  }

  // The kernel also ends a multishot operation for reasons of its own, such as running out of
  // buffers. Those are back by the time that the new one is submitted.
  void report_last(OperationState& operation, int result, std::string_view bytes) {
    operation.slot = OperationState::kNoSlot;
    const bool receives = operation.kind == Kind::kReceive;
    const bool interrupted = result == -ECANCELED || (receives && result == -ENOBUFS);
    if (operation.kind == Kind::kSend || (result < 0 && !interrupted) ||
        (receives && result == 0)) {
      operation.wanted = false;
      return operation.callback(result, bytes);
    }

    const bool stopped = !operation.wanted;
    if (!stopped) arm(operation);
    if (!interrupted) operation.callback(result, bytes);
    if (stopped) operation.callback(-ECANCELED, {});
  }

  io_uring ring_{};
  unsigned wait_flags_ = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG;
  void* buffer_area_ = MAP_FAILED;  // The ring of buffer descriptors, then the buffers.
  std::uint16_t buffer_tail_ = 0;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> free_slots_;
  bool shares_sends_ = false;
  unsigned bulk_sends_ = 0;  // In this turn.
  unsigned async_sends_ = 0;
};

}  // namespace

Result<std::unique_ptr<Backend>> make_io_uring_backend() {
  auto backend = std::make_unique<IoUringBackend>();
  if (auto opened = backend->open(); !opened) return fail(opened.error());
  return backend;
}

}  // namespace velocity::uring
