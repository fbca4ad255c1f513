// A descriptor with one owner. Taking an Fd takes the duty to close it; an int is only a loan.
#pragma once

#include <unistd.h>

#include <utility>

namespace velocity {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int raw) noexcept : raw_{raw} {}
  Fd(Fd&& other) noexcept : raw_{other.release()} {}
  Fd& operator=(Fd&& other) noexcept {
    Fd replaced{std::exchange(raw_, other.release())};
    return *this;
  }
  // No retry: Linux frees the number even on EINTR.
  ~Fd() {
    if (raw_ >= 0) ::close(raw_);
  }

  explicit operator bool() const noexcept { return raw_ >= 0; }
  [[nodiscard]] int borrow() const noexcept { return raw_; }
  [[nodiscard]] int release() noexcept { return std::exchange(raw_, -1); }

 private:
  int raw_ = -1;
};

}  // namespace velocity
