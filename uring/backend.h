// What a kernel interface must provide to drive the loop. Only this folder uses it.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "core/base/result.h"
#include "core/base/units.h"
#include "core/system/fd.h"

namespace velocity::uring {

struct OperationState {
  enum class Kind : std::uint8_t { kAccept, kReceive, kSend, kReadable, kWritable };
  static constexpr std::uint32_t kNoSlot = ~0U;

  std::function<void(int result, std::string_view bytes)> callback;
  const msghdr* message = nullptr;
  int fd = -1;
  int send_flags = 0;
  std::uint32_t slot = kNoSlot;  // The backend's; set while a callback can still come.
  Kind kind = Kind::kReceive;
  bool wanted = false;  // Started, and since then neither stopped nor ended.
  bool is_bulk = false;
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual void start(OperationState& operation) = 0;
  virtual void stop(OperationState& operation) = 0;
  virtual void forget(OperationState& operation) = 0;
  virtual void close(Fd fd) = 0;

  // Lets a thread of the kernel's make half of the sends in bulk, if the kernel can.
  virtual void share_bulk_sends() {}

  // Submits what has been started, and sleeps until something completes or the time is up.
  virtual void wait(Duration limit) = 0;
  virtual void run_callbacks() = 0;
};

Result<std::unique_ptr<Backend>> make_io_uring_backend();
Result<std::unique_ptr<Backend>> make_epoll_backend();

}  // namespace velocity::uring
